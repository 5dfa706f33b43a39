"""Words that can be trusted: none invented, none lost, at their true times."""

import numpy as np
import pytest

import asr
from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, at_peak, to_samples
from asr.recognizer.hotwords import likeliest
from benchmarks.built_audio import placed, start_errors, trimmed
from tests.support import EXAMPLE_TEXT, hiss, sentences, shared, silence, wer, words


def music(seconds):
    """Plucked chords over a drum."""
    random, time = np.random.default_rng(0), np.arange(to_samples(0.4)) / SAMPLE_RATE
    beats = []
    for _ in range(round(seconds / 0.4)):
        pitches = 110 * 2 ** (random.choice([0, 3, 5, 7, 10, 12, 15, 17, 19], 3) / 12)
        chord = sum(np.sin(2 * np.pi * pitch * k * time) / k for pitch in pitches for k in range(1, 8))
        beats.append(chord * np.exp(-4 * time) + random.normal(0, 1, len(time)) * np.exp(-50 * time))
    return (0.04 * np.concatenate(beats)).astype(np.float32)


def typing(seconds):
    keys = np.random.default_rng(1).random(to_samples(seconds)) < 7 / SAMPLE_RATE
    return np.convolve(keys, hiss(0.03, 0.2) * np.exp(-np.arange(to_samples(0.03)) / 80), "same").astype(np.float32)


def noise(name):
    return read_audio(next(path for path in find_audio(shared("noise")) if path.name.startswith(name)))


def test_no_noise_gets_a_word(recognizer):
    recorded = [*map(read_audio, find_audio(shared("noise")))]
    assert len(recorded) == 34
    clips = [silence(5), hiss(5), silence(0), silence(0.01), music(12), typing(8), *recorded]
    assert [text for clip in clips if (text := recognizer.transcribe(clip).text)] == []


def test_a_model_without_a_head_writes_nothing_over_noise_either(recognizer):
    sounds = noise("chainsaw_1-19898-B"), noise("sea_waves_1-39901"), noise("dog")
    assert [recognizer.transcribe(sound, asr.Options(language="fr")).text for sound in sounds] == [""] * 3


def test_noise_after_speech_or_music_before_it_adds_no_word(recognizer, example):
    for sound in (music(6), typing(6), noise("rain"), noise("helicopter"), noise("sea_waves_1-39901")):
        assert words(recognizer.transcribe(np.concatenate([example, sound])).text) == EXAMPLE_TEXT
    transcript = recognizer.transcribe(np.concatenate([music(12), example]))
    assert words(transcript.text) == EXAMPLE_TEXT
    assert transcript.segments[0].start == pytest.approx(12.15, abs=0.15)


def test_speech_over_a_music_bed(recognizer, example):
    assert words(recognizer.transcribe(example + 0.3 * music(8)[: len(example)]).text) == EXAMPLE_TEXT


@pytest.mark.parametrize("minutes", [2, pytest.param(60, marks=pytest.mark.slow)])
def test_one_sentence_in_long_noise(recognizer, example, minutes):
    audio = np.resize(noise("rain"), to_samples(60 * minutes))
    audio *= 0.1 * example.std() / audio.std()
    audio[to_samples(58) : to_samples(58) + len(example)] += example
    transcript = recognizer.transcribe(audio)
    assert words(transcript.text) == EXAMPLE_TEXT
    assert transcript.segments[0].start == pytest.approx(58.15, abs=0.15)


def test_quiet_single_words_are_kept(recognizer):
    clips, texts = sentences(30, "commands-120")
    written = [recognizer.transcribe(clip * (0.01 / np.abs(clip).max())).text for clip in clips]
    assert written.count("") <= 2
    assert wer(texts, written) < 0.2


def test_a_word_that_the_segmenter_misses_is_still_read(recognizer):
    assert words(recognizer.transcribe(at_peak(sentences(10, "commands-120")[0][-1], 0.01)).text) == "up"


def test_real_repeats_are_kept(recognizer):
    clip = next(clip for clip, text in zip(*sentences(120, "commands-120"), strict=True) if text.lower() == "stop")
    audio = np.tile(np.concatenate([silence(0.2), trimmed(clip)]), 5)
    assert words(recognizer.transcribe(audio).text).split() == ["stop"] * 5


def test_real_repeats_are_kept_whoever_says_them(recognizer):
    counts = []
    for clip in sentences(120, "commands-120")[0][::10]:
        audio = np.tile(np.concatenate([hiss(0.25), at_peak(trimmed(clip), 0.4)]), 5)
        counts.append(len(words(recognizer.transcribe(audio).text).split()))
    assert counts.count(0) <= 1
    assert counts.count(5) >= 8


def test_words_start_where_they_were_put(recognizer):
    clips, texts = sentences(120, "commands-120")
    random, errors_s = np.random.default_rng(0), []
    for chosen in random.permutation(120)[:64].reshape(-1, 8):
        audio, starts_s = placed([clips[at] for at in chosen], random)
        errors_s += start_errors(recognizer.transcribe(audio), [texts[at] for at in chosen], starts_s)
    assert len(errors_s) > 50
    assert np.mean(np.abs(errors_s) <= 0.1) > 0.92


def test_wrong_words_have_lower_probabilities(recognizer):
    right, wrong = [], []
    for clip, text in zip(*sentences(15, "test-other-200"), strict=True):
        for word in (word for segment in recognizer.transcribe(clip).segments for word in segment.words):
            (right if words(word.word) in words(text) else wrong).append(word.probability)
    assert len(wrong) > 5
    assert np.mean(np.array(right)[:, None] > wrong) > 0.8


def test_hotwords_spell_a_name_and_leave_other_speech_and_noise_alone(recognizer, example):
    options = asr.Options(hotwords="Siobhan, Alecksa,, Kubernetes")
    assert options.hotwords == ("Siobhan", "Alecksa", "Kubernetes")
    assert words(recognizer.transcribe(example, options).text) == EXAMPLE_TEXT.replace("alexa", "alecksa")
    assert words(recognizer.transcribe(example[: to_samples(3.2)], options).text) == EXAMPLE_TEXT.split(" alexa")[0]
    assert [recognizer.transcribe(noise(name), options).text for name in ("rain", "person_sneeze", "dog")] == [""] * 3


def test_a_long_list_is_narrowed_to_the_names_that_were_heard():
    names = [f"Zorp{number}" for number in range(500)]
    assert likeliest([*names, "Dvořák", *names], " music by dvorjak today")[-1] == "Dvořák"


def test_a_prompt_sets_the_style_and_may_be_of_any_length(recognizer, example):
    text = recognizer.transcribe(example, asr.Options(prompt="we asked Alecksa, and Alecksa knew. " * 200)).text
    assert "Alecksa" in text
