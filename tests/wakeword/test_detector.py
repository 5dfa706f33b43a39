"""What breaks other engines, under default settings."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from asr import AuricleError
from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, at_peak, to_float, to_int16, to_samples
from tests.support import hiss, sentences, shared, silence
from training.data.noise import synthetic_noise
from wakeword import Detector, Settings
from wakeword.stages.judge import Stage
from wakeword.stages.verifier import load_verifier
from wakeword.words.word import Word, shipped_phrases

WORD_START_S, WORD_END_S = 3.59, 4.29
TOO_NEAR = pytest.mark.xfail(strict=True, reason="a difference of one sound is taken for an accent")


def detect(words, *parts, **chosen):
    detector = Detector(words, Settings(**chosen))
    return detector.feed(np.concatenate(parts)) + detector.flush()


def names(words, *parts):
    return [each.word for each in detect(words, hiss(0.5), *parts, hiss(1))]


@pytest.fixture(scope="module")
def word(example):
    return example[to_samples(WORD_START_S) : to_samples(WORD_END_S)]


def over_a_tune(clip):
    tune = synthetic_noise(20, np.random.default_rng(0))[-to_samples(4) :]
    return at_peak(clip, 0.5) + at_peak(np.resize(tune, len(clip)), 0.2)


CONDITIONS = {
    "normal": lambda clip: at_peak(clip, 0.5),
    "quiet": lambda clip: at_peak(clip, 10 ** (-50 / 20)),
    "clipped": lambda clip: at_peak(clip, 4),
    "high": lambda clip: soxr.resample(at_peak(clip, 0.5), 1.15, 1),
    "low": lambda clip: soxr.resample(at_peak(clip, 0.5), 0.85, 1),
    "music": over_a_tune,
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_real_people_are_heard_once_each(alexas, condition):
    counts = [len(detect("alexa", to_int16(CONDITIONS[condition](clip)))) for clip in alexas]
    assert max(counts) == 1
    assert sum(counts) >= (24 if condition == "normal" else 22)


@pytest.mark.parametrize("phrase", ["computer", "jarvis", "smart mirror", "snowboy", "view glass"])
def test_shipped_and_typed_words_hear_real_people(real, phrase):
    assert sum(len(detect(phrase, clip)) for clip in real(phrase.replace(" ", "_"))) >= 23


def test_without_the_verifier_most_people_are_heard(alexas):
    assert sum(len(detect("alexa", clip, verify=False)) for clip in alexas) >= 20


def test_other_speech_noise_and_silence_raise_no_alarm(real):
    noise = map(read_audio, find_audio(shared("noise")))
    assert detect(shipped_phrases(), *sentences(60)[0], *real("snowboy"), *noise, silence(20), hiss(600)) == []


def test_a_cold_start_and_a_reset_raise_no_alarm(word):
    detector = Detector(shipped_phrases(), Settings(sensitivity=1))
    assert detector.feed(silence(2)) + detector.feed(word[:-2000]) == []
    detector.reset()
    assert detector.feed(word[-2000:]) + detector.feed(hiss(2)) + detector.flush() == []


def test_a_detection_has_the_words_times(example):
    (found,) = detect("alexa", example)
    assert (found.start, found.end) == (pytest.approx(WORD_START_S, abs=0.15), pytest.approx(WORD_END_S, abs=0.15))
    assert found.end <= found.time < WORD_END_S + 0.45


def test_input_that_ends_on_the_word(example):
    (found,) = detect("alexa", example[: to_samples(WORD_END_S)])
    assert found.time <= WORD_END_S


def test_the_word_inside_a_sentence_and_said_twice(word, say):
    assert names("alexa", say("and then I asked Alexa what the time was")) == ["alexa"]
    assert names("alexa", word, silence(1.5 - len(word) / SAMPLE_RATE), word) == ["alexa"] * 2


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("alexa", "Alex"),
        ("alexa", "election"),
        ("alexa", "Alexander"),
        ("computer", "consumer"),
        ("hey jarvis", "hey"),
        ("hey jarvis", "jarvis"),
        ("hey marvin", "hey Martha"),
        ("okay nabu", "okay"),
        ("good morning computer", "morning computer"),
        pytest.param("alexa", "Alexis", marks=TOO_NEAR),
        pytest.param("computer", "commuter", marks=TOO_NEAR),
    ],
)
def test_half_a_phrase_or_a_sound_alike_is_not_the_phrase(say, phrase, said):
    assert names(phrase, say(said)) == []
    assert names(phrase, say(phrase)) == [phrase]


def test_a_pause_inside_the_phrase(say):
    assert names("hey jarvis", say("hey"), hiss(0.5), say("jarvis")) == ["hey jarvis"]


@pytest.mark.parametrize(("short", "long"), [("jarvis", "hey jarvis"), ("computer", "computer stop")])
def test_of_two_phrases_that_were_both_said_the_longer_fires(say, short, long):
    for words in ([short, long], [long, short]):
        assert names(words, say(long), hiss(2), say(short)) == [long, short]


def test_nothing_fires_while_paused_and_time_goes_on(example):
    detector = Detector(["alexa"])
    (first,) = detector.feed(example[: to_samples(4.8)])
    detector.pause()
    assert detector.feed(example) == []
    detector.resume()
    (second,) = detector.feed(example)
    assert second.end == pytest.approx(first.end + 4.8 + len(example) / SAMPLE_RATE, abs=0.1)


def test_a_stream_that_stops_at_the_hit_and_goes_on_fires_once_for_each(example):
    detector, hit = Detector(["alexa"]), to_samples(detect("alexa", example)[0].time)
    assert [len(detector.feed(part)) for part in (example[:hit], example[hit:], example)] == [1, 0, 1]


def test_a_burst_of_near_misses_costs_at_most_one_verification_each_and_does_not_hide_the_word(say, word):
    seen = []
    chant = np.tile(np.concatenate([say("election"), say("Alex")]), 25)
    detector = Detector(["alexa"], observer=seen.append)
    found = detector.feed(np.concatenate([chant, hiss(0.3), word, hiss(1)]))
    asked = [each for each in seen if each.dropped_by in (Stage.SOUNDS, Stage.TEXT)]
    assert 0 < len(asked) <= 50
    assert [each.start > len(chant) / SAMPLE_RATE for each in found] == [True]


def test_a_sound_that_keeps_just_reaching_the_gate_is_not_verified_for_ever(say):
    def refusals(word, *parts):
        seen = []
        assert Detector([word], observer=seen.append).feed(np.concatenate(parts)) == []
        return [each for each in seen if each.dropped_by in (Stage.SOUNDS, Stage.TEXT)]

    alexa, sound = Word.find("alexa"), np.concatenate([say("election"), silence(0.3)])
    margin = max(each.evidence.margin for each in refusals(alexa, np.tile(sound, 6)))
    just_reached = replace(alexa, card=replace(alexa.card, gate=alexa.card.gate + margin - 2))
    chant = np.tile(sound, 30)
    times_s = np.array([each.detection.time for each in refusals(just_reached, chant, silence(60), chant)])
    first, after_a_quiet_minute = np.bincount(times_s > len(chant) / SAMPLE_RATE + 30, minlength=2)
    assert 3 <= first <= 22
    assert after_a_quiet_minute == pytest.approx(first, abs=2)


def test_the_verifier_holds_it_against_a_phrase_that_the_word_goes_on(say):
    verifier = load_verifier("tiny.en")
    ended, gone_on = (verifier.text(verifier.encode(say(said)), ["Alex"], "en") for said in ("Alex", "Alexa"))
    assert gone_on < ended - 0.3


@settings(max_examples=8)
@given(st.integers(1, 20_000), st.booleans())
def test_chunk_length_and_sample_type_change_nothing(example, size, as_float):
    pcm, detector = to_int16(example), Detector(["alexa"])
    chunks = np.split(to_float(pcm) if as_float else pcm, range(size, len(pcm), size))
    assert [each for chunk in chunks for each in detector.feed(chunk)] == detect("alexa", pcm) != []


def test_a_word_among_others_scores_as_it_does_alone(example):
    (alone,), (together,) = detect("alexa", example), detect(["hey marvin", "Alexa!", "computer", "alexa"], example)
    assert (together.word, together.time, together.score) == ("alexa", alone.time, pytest.approx(alone.score, abs=0.02))


def test_more_sensitivity_finds_more(alexas):
    buried = [at_peak(clip, 0.3) + np.resize(hiss(5, 0.07), len(clip)) for clip in alexas]
    found = [sum(len(detect("alexa", clip, sensitivity=level)) for clip in buried) for level in (0, 0.5, 1)]
    assert found[0] < found[1] <= found[2]
    with pytest.raises(AuricleError, match="from 0 to 1"):
        Settings(sensitivity=50)


@pytest.mark.parametrize(("hours", "minutes"), [(3, 2), pytest.param(24, 60, marks=pytest.mark.slow)])
def test_the_last_hour_is_heard_as_well_as_the_first_in_flat_memory(alexas, hours, minutes):
    detector, counts, held = Detector(["alexa"]), [], []
    hour = np.concatenate([*alexas, *sentences(60)[0], hiss(60 * minutes)])[: to_samples(60 * minutes)]
    tracemalloc.start()
    for _ in range(hours):
        counts.append(sum(len(detector.feed(chunk)) for chunk in np.split(hour, 60 * minutes)))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert counts[0] >= 23
    assert counts == counts[:1] * hours
    assert held[-1] - held[0] < 1_000_000
