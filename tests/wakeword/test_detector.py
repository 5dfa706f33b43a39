from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr import AuricleError
from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, to_float, to_int16, to_samples
from tests.support import EXAMPLE, hiss, sentences, shared, silence
from wakeword import Detector
from wakeword.phonetics.phrase import Phrase
from wakeword.word import CARD_KEY, SHIPPED_WORDS, TrainedWord

ALEXA = SHIPPED_WORDS / "alexa.onnx"
WORD_START_S, WORD_END_S = 3.59, 4.29


@pytest.fixture(scope="module")
def detect():
    detector = Detector(["alexa"])
    return lambda audio: detector.feed(audio) + detector.flush()


def with_card(text):
    model = onnx.load(ALEXA)
    next(entry for entry in model.metadata_props if entry.key == CARD_KEY).value = text
    return model.SerializeToString()


@pytest.mark.parametrize("peak", [0.5, 10 ** (-50 / 20), 4], ids=["normal", "quiet", "clipped"])
def test_real_people_are_heard_once_each(detect, alexas, peak):
    counts = [len(detect(to_int16(clip * peak / np.abs(clip).max()))) for clip in alexas]
    assert max(counts) == 1
    assert sum(counts) >= (24 if peak == 0.5 else 22)


def test_other_speech_and_noise_raise_no_alarm(detect):
    others = [path for word in ("computer", "jarvis", "snowboy") for path in find_audio(shared(f"wake/{word}"))]
    clips = [
        *sentences(60)[0],
        *map(read_audio, [*others, *find_audio(shared("noise"))]),
        silence(20),
        hiss(20),
    ]
    assert detect(np.concatenate(clips)) == []


def test_a_detection_has_the_words_times(detect, example):
    (found,) = detect(example)
    assert (found.word, found.start, found.end) == (
        "alexa",
        pytest.approx(WORD_START_S, abs=0.15),
        pytest.approx(WORD_END_S, abs=0.15),
    )
    assert found.end <= found.time < WORD_END_S + 0.5


def test_input_that_ends_on_the_word(detect, example):
    (found,) = detect(example[: to_samples(WORD_END_S)])
    assert found.time <= WORD_END_S


def test_the_word_run_into_a_sentence_and_said_twice(detect, example):
    word, before = example[to_samples(WORD_START_S) : to_samples(WORD_END_S)], example[: to_samples(1.2)]
    assert len(detect(np.concatenate([before, word, example[to_samples(4.78) :]]))) == 1
    assert len(detect(np.concatenate([word, silence(1.5 - len(word) / SAMPLE_RATE), word]))) == 2


def test_half_the_word_is_not_the_word(detect, example):
    middle = to_samples((WORD_START_S + WORD_END_S) / 2)
    assert detect(np.concatenate([example[:middle], hiss(1)])) == detect(example[middle:]) == []


@settings(max_examples=8)
@given(st.integers(1, 20_000), st.booleans())
def test_chunk_length_and_sample_type_change_nothing(detect, example, size, as_float):
    pcm, detector = to_int16(example), Detector(["alexa"])
    chunks = np.split(to_float(pcm) if as_float else pcm, range(size, len(pcm), size))
    assert [each for chunk in chunks for each in detector.feed(chunk)] == detect(pcm) != []


def test_words_that_share_a_listener_score_as_they_do_alone(detect, example):
    card = replace(TrainedWord.find("alexa").card, phrase=Phrase(("twin",), (Phrase.parse("alexa").phonemes,)))
    first, second = Detector(["Alexa!", ALEXA, TrainedWord(with_card(card.dumps()))]).feed(example)
    assert [first] == detect(example)
    assert (second.word, second.time, second.score) == ("twin", first.time, pytest.approx(first.score))


@pytest.mark.slow
def test_the_last_hour_is_heard_as_well_as_the_first(alexas):
    detector, talk = (
        Detector(["alexa"]),
        np.concatenate([*sentences(60)[0], *alexas, hiss(3600)])[: to_samples(3600)],
    )
    counts = [len(detector.feed(talk)) for _ in range(12)]
    assert counts[0] >= 23
    assert counts == counts[:1] * 12


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda: ALEXA.read_bytes()[:5000], "not a usable ONNX model"),
        (EXAMPLE.read_bytes, "not a usable ONNX model"),
        (lambda: with_card("{}"), "not a word made by"),
        (lambda: with_card('{"format_version": 2}'), "later release"),
        (
            lambda: with_card(replace(TrainedWord.find("alexa").card, verifier="someone/else").dumps()),
            "not a word made by",
        ),
    ],
)
def test_a_bad_word_file_names_its_fault(tmp_path, contents, message):
    (tmp_path / "word.onnx").write_bytes(contents())
    with pytest.raises(AuricleError, match=f"word.onnx: .*{message}"):
        Detector([tmp_path / "word.onnx"])
