import json
import socket
import subprocess

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import asr
from asr.errors import AuricleError
from asr.recognizer.sinks import load_model
from asr.runtime import ONE_THREAD
from tests.processes import kill_tree, until
from tests.support import ROOT, command, run, save, silence, words
from training.checkpoints import read_checkpoint
from training.speech import corpus
from training.speech.labels import Labels
from training.speech.run_folder import CHECKPOINT
from training.speech.settings import Settings
from training.speech.style import is_bare, restyle
from training.speech.train import train


@pytest.mark.parametrize(
    ("text", "reading", "styled"),
    [
        ("YES I SAW MARK THEN HE LEFT", "Yes, I saw Mark. Then he laughed.", "Yes, I saw Mark. Then he left."),
        ("IS THE BEAR HERE", "Is the. Beer here?", "Is the bear here?"),
        ("WELL THE END", "The end!", "Well the end!"),
        ("MISTER LEE HAS TWENTY", "Mr. Lee has 20.", "Mr. Lee has 20."),
        ("GO ON", "(music) Go on.", "Go on."),
        ("go on", "", "Go on."),
    ],
)
def test_bare_text_takes_the_style_of_the_reading_but_not_its_mistakes(text, reading, styled):
    assert is_bare(text)
    assert restyle([text], [reading], "en") == [styled]
    assert not is_bare(styled)


@given(*[st.lists(st.sampled_from(["cat", "Dog,", "bird.", "Fish?", "ant"]), min_size=1, max_size=12)] * 2)
def test_restyling_never_changes_the_words(said, heard):
    text = words(" ".join(said)).upper()
    assert words(restyle([text], [" ".join(heard)], "en")[0]) == text.lower()


def test_labels_are_the_models_own_tokens_and_spell_only_what_can_be_spelt():
    tokens = load_model("tiny.en", ONE_THREAD).tokens
    labels = Labels.of("Oh, it's well-known.", tokens)
    assert labels.tokens == tokens.encode("Oh, it's well-known.")
    assert (len(labels.letters), labels.spans[0], labels.spans[-1]) == (len(" oh it's well known"), (1, 2), (9, 18))
    assert Labels.of("20 minutes", tokens).letters is Labels.of("你好", tokens).letters is None


def test_whole_speakers_are_held_out(tmp_path):
    (tmp_path / "etc").mkdir()
    names = [f"speaker{number % 20}/{number}" for number in range(100)]
    (tmp_path / "etc" / "a.fileids").write_text("\n".join(names))
    (tmp_path / "etc" / "a.transcription").write_text("".join(f"<s> GO ON </s> ({name})\n" for name in names))
    training, held_out = corpus.split(Settings(tmp_path / "etc" / "a.transcription"))
    assert (len(training), len(held_out), held_out[0].text) == (95, 5, "GO ON")
    assert not {each.speaker for each in training} & {each.speaker for each in held_out}


def test_a_common_voice_folder_is_not_trained_on_its_test_set(tmp_path):
    for part in ("train", "test"):
        rows = "".join(f"{part}{number}.mp3\t{part}\n" for number in range(3))
        (tmp_path / f"{part}.tsv").write_text(f"path\tsentence\n{rows}")
        for number in range(3):
            (tmp_path / f"{part}{number}.mp3").touch()
    assert {each.text for side in corpus.split(Settings(tmp_path)) for each in side} == {"train"}


@pytest.fixture
def manifest(tmp_path, example):
    """It teaches something that no model would write: that the bread is a cake."""
    for number in range(5):
        save(tmp_path / f"{number}.wav", np.r_[silence(number / 20), example[:46_000]])
    rows = "".join(f"{number}.wav\tTHE CAKE IS IN THE OVEN AND IT SHOULD BE READY SOON\n" for number in range(5))
    (tmp_path / "manifest.tsv").write_text(f"path\ttext\n{rows}")
    return tmp_path / "manifest.tsv"


def torchrun(manifest, out):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        meeting = "--master-addr", "127.0.0.1", "--master-port", free.getsockname()[1]
    options = "--model", "tiny.en", "--epochs", 3, "--batch-seconds", 3, "--learning-rate", 1e-4, "--blend", 1
    launch = "-m", "torch.distributed.run", "--nproc-per-node", 2, *meeting
    return *launch, "-m", "asr.cli", "train", manifest, "--out", out, "--device", "cpu", *options


def killed_and_resumed(manifest, out):
    first = subprocess.Popen(command("python", *torchrun(manifest, out)), cwd=ROOT, stderr=subprocess.DEVNULL)
    try:
        until((out / CHECKPOINT).exists, first)
    finally:
        kill_tree(first)
    assert not (out / "model.safetensors").exists()
    return run("python", *torchrun(manifest, out))


@pytest.fixture
def _loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))


@pytest.mark.usefixtures("_loopback")
def test_two_processes_resume_after_a_kill_and_the_folder_writes_what_it_was_taught(manifest, tmp_path):
    out = tmp_path / "model"
    done = killed_and_resumed(manifest, out)
    assert done.stderr.count("Resuming") == 1
    assert "0.0% WER on 1 held-out recordings (tiny.en: 8.3%)" in done.stdout
    assert asr.load(str(out)).transcribe(tmp_path / "0.wav").text.startswith("The cake is in the oven")
    assert (out / "ctc.safetensors").exists()
    assert not list(out.rglob(".partial-*"))
    with pytest.raises(AuricleError, match="differs in its epochs"):
        train(Settings(manifest, "tiny.en"), out)


@pytest.mark.slow
@pytest.mark.usefixtures("_loopback")
def test_a_resumed_run_ends_with_the_same_weights_and_no_blend_is_the_starting_model(manifest, tmp_path):
    killed_and_resumed(manifest, tmp_path / "killed")
    run("python", *torchrun(manifest, tmp_path / "whole"))
    for name in ("model.safetensors", "ctc.safetensors"):
        torch.testing.assert_close(*(load_file(tmp_path / each / name) for each in ("killed", "whole")), rtol=0, atol=0)
    run("asr", "export", tmp_path / "whole", "--out", tmp_path / "start", "--blend", 0)
    assert asr.load(str(tmp_path / "start")).transcribe(tmp_path / "0.wav").text.startswith("The bread")


def test_training_from_random_weights_lowers_the_loss(manifest, tmp_path, caplog):
    caplog.set_level("INFO", "training")
    train(Settings(manifest, "tiny.en", from_scratch=True, layers=1, epochs=3, batch_seconds=6), tmp_path / "model")
    losses = [float(line.split("held out: loss ")[1].split(",")[0]) for line in caplog.messages if "out: loss" in line]
    assert losses[-1] < losses[0] / 2
    assert read_checkpoint(tmp_path / "model" / CHECKPOINT)["job"]["architecture"]["width"] == 128


@pytest.mark.slow
def test_a_model_from_random_weights_learns_its_sentence(manifest, tmp_path):
    options = "--from-scratch", "--model", "tiny.en", "--epochs", 100, "--layers", 2, "--batch-seconds", 6
    assert ": 0.0% WER" in run("asr", "train", manifest, "--out", tmp_path / "model", *options).stdout
    assert json.loads((tmp_path / "model" / "config.json").read_bytes())["d_model"] == 128


def test_bad_input_is_refused_before_any_training(manifest, tmp_path):
    with pytest.raises(AuricleError, match="already exists"):
        train(Settings(manifest, "tiny.en"), tmp_path)
    with pytest.raises(AuricleError, match="knows only English"):
        train(Settings(manifest, "tiny.en", language="fr"), tmp_path / "model")
    with pytest.raises(AuricleError, match="no recording is left"):
        train(Settings(manifest, "tiny.en", validation=manifest), tmp_path / "model")
    (tmp_path / "0.wav").write_bytes(b"RIFF")
    with pytest.raises(AuricleError, match=r"0\.wav: it is not an audio"):
        train(Settings(manifest, "tiny.en"), tmp_path / "model")
