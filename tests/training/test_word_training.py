import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from asr.audio.files import find_audio, read_audio
from asr.errors import AuricleError
from asr.runtime import Device
from tests.support import hiss, refusal, run, sentences, shared
from training.synthesis import mandarin
from training.synthesis.clips import trim
from training.synthesis.dataset import Synthesis
from training.synthesis.voices import Delivery, Kokoro
from training.synthesis.wording import learn_wording
from training.words.train import export_checkpoint, train_word
from wakeword import Detector, Word
from wakeword.clips import save_clip
from wakeword.phonetics.phrase import Phrase

# Made by the first release. Every later one must open it; never make it again.
STORED = Path(__file__).parents[1] / "stored"


def detections(word, clips, **options):
    detector = Detector([word], **options)
    return [len(detector.feed(clip) + detector.flush()) for clip in clips]


def real(word):
    return [read_audio(path) for path in find_audio(shared(f"wake/{word}"))]


def spoken(phrase, *voices):
    kokoro = Kokoro(shared("voices"))
    return [kokoro.speak_as([(voice, 1)], phrase, Delivery()) for voice in voices]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snowboy")
    run("python", "training/synth_dataset.py", "--word", "snowboy", "--out", folder / "set", "--count", 40)
    return folder, run("wakeword", "train", "Snowboy!", "--dataset", folder / "set", "--out", folder / "word.onnx")


def test_a_word_trained_on_a_small_synthetic_set_hears_real_people(trained):
    folder, done = trained
    assert re.search(r"verified by tiny.en it finds \d+ of \d+ triggers", done.stdout)
    assert sum(detections(folder / "word.onnx", real("snowboy"))) >= 23
    assert not any(detections(folder / "word.onnx", sentences(20)[0]))
    assert "trained: In " in run("wakeword", "list", folder / "word.onnx").stdout


def test_exporting_the_checkpoint_gives_the_same_file(trained):
    folder, _ = trained
    run("wakeword", "export", folder / "word.pt", "--out", folder / "again.onnx")
    assert (folder / "again.onnx").read_bytes() == (folder / "word.onnx").read_bytes()


def test_a_stored_checkpoint_still_exports(tmp_path):
    export_checkpoint(STORED / "word-v1.pt", tmp_path / "word.onnx")
    assert Word.open(tmp_path / "word.onnx").card.dumps() == Word.open(STORED / "word-v1.onnx").card.dumps()


def test_bad_requests_give_one_line_and_replace_nothing(tmp_path):
    out = tmp_path / "x.onnx"
    assert "record 'привет дом' five times" in refusal("wakeword", "train", "привет дом", "--out", out)
    with pytest.raises(AuricleError, match="not 'jarvis'"):
        train_word("jarvis", STORED / "dataset-v1", out, Device.CPU)
    with pytest.raises(AuricleError, match="not an Auricle checkpoint"):
        export_checkpoint(STORED / "word-v1.onnx", out)
    if not torch.cuda.is_available():
        with pytest.raises(AuricleError, match="no CUDA"):
            train_word("jarvis", Synthesis(), out, Device.CUDA)
    (tmp_path / "x.pt").write_text("mine")
    with pytest.raises(AuricleError, match="not an Auricle checkpoint"):
        train_word("alexa", Synthesis(), out, Device.CPU)
    with pytest.raises(OSError, match=r"x\.pt"):
        train_word("alexa", Synthesis(), tmp_path / "x.pt" / "x.onnx", Device.CPU)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("x.pt", "mine")]


def test_another_trainings_checkpoint_is_not_replaced(tmp_path):
    shutil.copy(STORED / "loop-v1.pt", tmp_path / "word.pt")
    with pytest.raises(AuricleError, match="in the way"):
        train_word("alexa", STORED / "dataset-v1", tmp_path / "word.onnx", Device.CPU)


def test_recordings_decide_how_a_phrase_is_said():
    clips = [trim(clip) for clip in real("jarvis")[:5]]
    assert learn_wording("Jarvis", clips, None).phrase == Phrase.parse("jarvis")
    assert re.fullmatch(r"JH AA1 R V (IH|AH)2 S", " ".join(learn_wording("Джарвис", clips, None).phrase.phonemes))


def test_mandarin_is_spoken_through_pinyin_and_verified_in_mandarin():
    assert mandarin.to_ipa("小爱同学") == "ɕjau↓ai↘ tʰʊ↗ŋɕɥe↗"
    clips = spoken(mandarin.unpronounced("小爱同学"), "zf_xiaoxiao", "zm_yunxi", "zm_yunyang")
    wording = learn_wording("小爱同学", [*map(trim, clips)], "zh")
    assert (wording.verifier, wording.language, wording.spellings) == ("base", "zh", ("小爱同学",))


@pytest.mark.slow
def test_a_word_trained_under_default_settings(tmp_path):
    run("wakeword", "train", "view glass", "--out", tmp_path / "word.onnx")
    assert sum(detections(tmp_path / "word.onnx", real("view_glass"))) >= 23
    assert not any(detections(tmp_path / "word.onnx", sentences(200)[0]))


@pytest.mark.slow
def test_five_recordings_are_enough_for_a_phrase_in_another_script(tmp_path):
    (tmp_path / "mine").mkdir()
    for path in find_audio(shared("wake/smart_mirror"))[:5]:
        shutil.copy(path, tmp_path / "mine")
    train_word("смарт миррор", Synthesis(200, positives=tmp_path / "mine"), tmp_path / "word.onnx", Device.CPU)
    assert sum(detections(tmp_path / "word.onnx", real("smart_mirror")[5:])) >= 17
    assert not any(detections(tmp_path / "word.onnx", sentences(100)[0]))


@pytest.mark.slow
def test_a_saved_false_alarm_is_trained_away(tmp_path):
    clips = [
        np.concatenate([hiss(1), clip, hiss(1)]) for clip in spoken(Phrase.parse("hey martin"), "am_eric", "bf_lily")
    ]
    (tmp_path / "false").mkdir()
    fired = detections(
        "hey marvin", clips, observer=lambda each: each.dropped_by or save_clip(each, tmp_path / "false")
    )
    assert any(fired)
    train_word("hey marvin", Synthesis(200, negatives=tmp_path / "false"), tmp_path / "word.onnx", Device.CPU)
    assert not any(detections(tmp_path / "word.onnx", clips))
    assert all(detections(tmp_path / "word.onnx", spoken(Phrase.parse("hey marvin"), "am_eric", "bf_lily")))
