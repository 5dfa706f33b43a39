import re

import pytest
import torch

from asr.audio.files import find_audio, read_audio
from tests.support import refusal, run, sentences, shared
from wakeword import Detector


def detections(word, clips):
    detector = Detector([word])
    return [len(detector.feed(clip) + detector.flush()) for clip in clips]


def make_and_train(folder, word, *options):
    run("python", "training/synth_dataset.py", "--word", word, "--out", folder / "set", *options)
    return run("wakeword", "train", word.title(), "--dataset", folder / "set", "--out", folder / "word.onnx")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jarvis")
    return folder, make_and_train(folder, "jarvis", "--count", 100)


def test_a_word_trained_on_a_small_synthetic_set_hears_real_people(trained):
    folder, done = trained
    assert re.search(r"threshold 0\.\d+; .* finds \d+ of \d+ triggers", done.stdout)
    assert sum(detections(folder / "word.onnx", map(read_audio, find_audio(shared("wake/jarvis"))))) >= 18
    assert not any(detections(folder / "word.onnx", sentences(20)[0]))


def test_exporting_the_checkpoint_gives_the_same_file(trained):
    folder, _ = trained
    run("wakeword", "export", folder / "word.pt", "--out", folder / "again.onnx")
    assert (folder / "again.onnx").read_bytes() == (folder / "word.onnx").read_bytes()


def test_bad_requests_give_one_line(trained, tmp_path):
    folder, out = trained[0], ("--out", tmp_path / "x.onnx")
    assert "not 'alexa'" in refusal("wakeword", "train", "alexa", "--dataset", folder / "set", *out)
    assert "no manifest.json" in refusal("wakeword", "train", "alexa", "--dataset", tmp_path, *out)
    assert "not an Auricle checkpoint" in refusal("wakeword", "export", folder / "word.onnx", *out)
    if not torch.cuda.is_available():
        assert "no CUDA" in refusal(
            "wakeword", "train", "jarvis", "--dataset", folder / "set", *out, "--device", "cuda"
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_word_trained_under_default_settings(tmp_path):
    make_and_train(tmp_path, "computer")
    assert sum(detections(tmp_path / "word.onnx", map(read_audio, find_audio(shared("wake/computer"))))) >= 18
    assert not any(detections(tmp_path / "word.onnx", sentences(200)[0]))
