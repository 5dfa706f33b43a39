import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import from_array, to_array

from asr import AuricleError
from asr.runtime import Graph
from tests.support import EXAMPLE, refusal, run
from wakeword import Detector, Settings, Word
from wakeword.words import shipped
from wakeword.words.word import CARD_KEY, shipped_phrases

# Made by the first release. Every later one must open it; never make it again.
STORED = Path(__file__).parents[1] / "stored" / "word-v1.onnx"


def with_card(**changes):
    model = onnx.load(STORED)
    (entry,) = (each for each in model.metadata_props if each.key == CARD_KEY)
    entry.value = json.dumps(json.loads(entry.value) | changes)
    return model.SerializeToString()


def test_seven_words_ship_trained_on_the_shipped_listener():
    assert set(shipped_phrases()) == {
        "alexa",
        "computer",
        "jarvis",
        "hey jarvis",
        "hey siri",
        "hey mycroft",
        "okay nabu",
    }
    for card in (Word.find(phrase).card for phrase in shipped_phrases()):
        assert card.listener == shipped.listener_digest()
        assert not np.allclose(card.filters, shipped.typed_filters(card.phrase), atol=1e-3)


@pytest.mark.parametrize(
    ("typed", "said"),
    [("Hey  JARVIS!", "hey jarvis"), ("hey_jarvis", "hey jarvis"), ("R2-D2", "r two d two"), ("Zorblax", "zorblax")],
)
def test_phrases_as_people_type_them_are_heard(say, typed, said):
    detector = Detector([typed])
    assert [each.word for each in detector.feed(say(said)) + detector.flush()] == [said]


def test_a_pronunciation_can_be_seen_and_overridden(say):
    assert "okay nabu = " in run("wakeword", "list").stdout
    shown = run("wakeword", "list", "hey tomato").stdout.splitlines()
    assert shown == ["hey tomato = HH EY1, T AH0 M EY1 T OW2", "  tomato may also be T AH0 M AA1 T OW2"]
    assert str(Word.find(shown[0]).card.phrase) == shown[0]
    for text, heard in (("hey niamh", 0), ("hey niamh = hh ey1, n iy1 v", 1)):
        detector = Detector([text])
        assert len(detector.feed(say("hey neve = HH EY1, N IY1 V")) + detector.flush()) == heard


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hi", "too short to be reliable: its 2 sounds turn up all through ordinary speech"),
        ("word " * 12, "too long"),
        ("hey you = HH EY, Y OO", "OO is not a phoneme"),
        ("小爱同学", "wakeword train"),
        ("README.md", "the .onnx that"),
        ("none.onnx", "No such file"),
    ],
)
def test_a_word_that_cannot_work_says_why(text, message):
    assert message in refusal("wakeword", "listen", "--word", text, "--input", EXAMPLE)


@pytest.mark.parametrize("verify", [True, False])
def test_a_stored_word_needs_nothing_of_the_shipped_listener(example, monkeypatch, verify):
    for name in ("listener", "typed_card", "typed_filters"):
        monkeypatch.setattr(shipped, name, None)
    assert [each.word for each in Detector([STORED], Settings(verify=verify)).feed(example)] == ["alexa"]


def test_a_stored_word_works_beside_words_on_a_later_listener(example, monkeypatch):
    later = onnx.load(shipped.LISTENER_GRAPH)
    for tensor in later.graph.initializer:
        if (weights := to_array(tensor)).size > 10_000:
            tensor.CopyFrom(from_array(np.random.default_rng(0).permutation(weights), tensor.name))
    monkeypatch.setattr(shipped, "listener", lambda: Graph(later.SerializeToString()))
    monkeypatch.setattr(shipped, "listener_digest", lambda: "later")
    assert Detector(["alexa"]).feed(example) == [], "the later listener must be a different one"
    assert [each.word for each in Detector(["hey marvin", STORED]).feed(example)] == ["alexa"]


def test_a_word_file_cannot_run_code(tmp_path):
    class Pickled:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "word.onnx").write_bytes(pickle.dumps(Pickled()))
    with pytest.raises(AuricleError, match="not a usable ONNX model"):
        Word.find(tmp_path / "word.onnx")
    assert not (tmp_path / "ran").exists()


def test_a_word_file_cannot_read_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(STORED), "word.onnx", save_as_external_data=True, location="other")
    with pytest.raises(AuricleError, match="not a usable ONNX model"):
        Word.find("word.onnx")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda: STORED.read_bytes()[:5000], "not a usable ONNX model"),
        (EXAMPLE.read_bytes, "not a usable ONNX model"),
        (shipped.LISTENER_GRAPH.read_bytes, "not a word made by"),
        (lambda: with_card(format_version=2), "later release"),
        (lambda: with_card(filters={"shape": [1, 1], "float16": "AAA="}), "not a word made by"),
        (lambda: with_card(alone={"weights": {"luck": 1}}), "not a word made by"),
        (
            lambda: with_card(
                verification={"model": "someone/else", "language": "en", "spellings": ["a"], "scale": {}}
            ),
            "not a word made by",
        ),
    ],
)
def test_a_bad_word_file_names_its_fault(tmp_path, contents, message):
    (tmp_path / "word.onnx").write_bytes(contents())
    with pytest.raises(AuricleError, match=f"word.onnx: .*{message}"):
        Detector([tmp_path / "word.onnx"])


def test_a_mistyped_file_name_is_refused_but_a_phrase_may_have_a_dot():
    with pytest.raises(AuricleError, match="not a phrase"):
        Word.find("marvin.onx")
    assert Word.find("hey amazon.com").name == "hey amazon com"
