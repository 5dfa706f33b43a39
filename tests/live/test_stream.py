import itertools
import tracemalloc

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

import asr
from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE, to_int16, to_samples
from asr.live import pace
from asr.recognizer.model import Model
from asr.segmenter.segmenter import Cuts, Segmenter
from tests.support import EXAMPLE_TEXT, hiss, sentences, shared, silence, wer, words


class Machine:
    """A clock that only encoding moves: by `cost` seconds for each second encoded."""

    def __init__(self, monkeypatch):
        self.cost, self.now_s, self.encoded_s = 0.0, 0.0, []
        encode = Model.encode

        def timed(model, samples, *arguments, **options):
            self.encoded_s.append(len(samples) / SAMPLE_RATE)
            self.now_s += self.cost * self.encoded_s[-1]
            return encode(model, samples, *arguments, **options)

        monkeypatch.setattr(Model, "encode", timed)
        monkeypatch.setattr(pace, "perf_counter", lambda: self.now_s)


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    return Machine(monkeypatch)


def blocks(audio, size=640):
    return (audio[at : at + size] for at in range(0, len(audio), size))


def play(stream, audio, size=640):
    return [caption for block in blocks(audio, size) for caption in stream.feed(block)] + stream.flush()


def finals(captions):
    return [caption for caption in captions if caption.final]


def said(captions):
    return words(" ".join(caption.text for caption in finals(captions)))


def test_words_come_as_they_are_spoken_and_then_the_sentence(recognizer, example):
    captions = play(recognizer.stream(), example)
    first, second = finals(captions)
    assert said(captions) == EXAMPLE_TEXT
    assert (first.text[:4], first.text[-5:]) == ("The ", "soon.")
    assert first.start < 0.3 < 2.4 < first.end < first.time < second.end
    # "oven" is over at 1.1 s, and "set" at 4.9 s.
    assert next(each.time for each in captions if "oven" in each.text) < 1.7
    assert next(each.time for each in captions if "set" in each.text) < 5.5
    assert [each.time for each in captions] == sorted(each.time for each in captions)


@pytest.mark.parametrize("has_head", [True, False])
def test_a_busy_machine_reads_partials_off_the_ctc_head_if_there_is_one(recognizer, example, monkeypatch, has_head):
    monkeypatch.setattr(pace.Pace, "is_easy", False)
    monkeypatch.setattr(Model, "has_head", has_head)
    *_, partial, final = play(recognizer.stream(), example[: to_samples(2.6)])
    assert ("in the oven" in partial.text, partial.text.islower()) == (True, has_head)
    assert final.text.startswith("The bread is in the oven")


def test_the_final_is_read_before_the_end_is_found(recognizer, example, machine):
    stream = recognizer.stream()
    for block in blocks(np.concatenate([example[: to_samples(3.2)], hiss(2)])):
        machine.encoded_s.clear()
        if finals(stream.feed(block)):
            break
    assert (stream.speaking, machine.encoded_s) == (False, [])
    assert not stream.flush()


def test_the_end_of_a_long_utterance_costs_only_its_last_clause(recognizer, example, machine):
    sentence = np.concatenate([example[: to_samples(2.8)], hiss(0.5)])
    captions = play(recognizer.stream(partials=False), np.concatenate([np.tile(sentence, 5), hiss(1)]))
    assert [words(each.text).count("the bread is in the oven") for each in captions] == [5]
    assert max(machine.encoded_s) < 7.5


def test_finals_depend_on_neither_chunks_nor_partials(recognizer, example):
    stream = recognizer.stream(partials=False)
    expected = finals(play(recognizer.stream(), example))
    assert play(stream, example, 333) == expected
    assert play(stream, to_int16(example), len(example)) == expected


def test_the_silence_that_ends_speech_is_settable(recognizer, example):
    audio = np.concatenate([example, hiss(2.5)])
    quick, patient = (play(recognizer.stream(end_silence_s=s, partials=False), audio) for s in (0.3, 2.0))
    assert (len(quick) >= 2, len(patient)) == (True, 1)
    assert patient[-1].time - quick[-1].time == pytest.approx(1.7, abs=0.1)
    assert wer([EXAMPLE_TEXT] * 2, [said(quick), said(patient)]) < 0.1
    for wrong in (0, 60, float("nan")):
        with pytest.raises(asr.AuricleError, match="silence"):
            recognizer.stream(end_silence_s=wrong)


def test_a_stream_that_starts_in_mid_speech_keeps_its_first_word(recognizer, example):
    spoken = [word for segment in recognizer.transcribe(example).segments for word in segment.words]
    start_s = next(word.start for word in spoken if words(word.word) == "set")
    assert said(play(recognizer.stream(), example[to_samples(start_s - 0.04) :])) == "set a timer for 20 minutes"


def test_silence_costs_no_recognition_and_noise_gives_no_final(recognizer, machine):
    assert play(recognizer.stream(), np.concatenate([silence(20), hiss(20)])) == []
    assert machine.encoded_s == []
    noise = np.concatenate([read_audio(path)[: to_samples(10)] for path in sorted(shared("noise").rglob("*.flac"))])
    captions = play(recognizer.stream(), noise)
    assert not finals(captions)
    assert not captions or captions[-1].text == ""


def test_french_is_written_in_french(recognizer):
    (clip,), (text,) = sentences(1, "commonvoice-fr")
    captions = play(recognizer.stream(), np.concatenate([clip, hiss(1.5), clip]))
    assert said(captions).startswith(words(recognizer.transcribe(clip).text)[:10])
    known = set(words(text).split())
    later = [each for each in captions if each.time > finals(captions)[0].time and not each.final]
    assert len(known & set(words(later[len(later) * 2 // 3].text).split())) >= 2


@pytest.fixture(scope="module")
def television():
    """Speech with every pause cut out, over hiss."""
    clips, texts = sentences(10)
    steps = np.concatenate([clip[: len(clip) // 640 * 640] / np.abs(clip).max() for clip in clips]).reshape(-1, 640)
    loud = np.convolve(steps.std(axis=1) > 0.015, np.ones(5), "same") > 0
    audio = steps[loud].ravel() / 2
    return audio + hiss(len(audio) / SAMPLE_RATE, 0.003), " ".join(texts)


def test_a_television_that_never_pauses_keeps_giving_finals(recognizer, television, machine):
    audio, text = television
    captions = play(recognizer.stream(), audio, 10 * 1280)
    times = [0, *(each.time for each in finals(captions))]
    assert times[-1] > 40
    assert max(np.diff(times)) < 22
    assert np.median(machine.encoded_s) < 4  # A partial does not cost more as the speech goes on.
    assert wer([text], [said(captions)]) < min(wer([text], [recognizer.transcribe(audio).text]) + 0.03, 0.2)


def test_on_a_slow_machine_partials_thin_out_and_finals_are_all_kept(recognizer, television, machine):
    def follow(stream):
        captions, lags_s, started_s = [], [], machine.now_s
        for number, block in enumerate(blocks(audio), start=1):
            arrived_s = started_s + number * 0.04
            machine.now_s = max(machine.now_s, arrived_s)
            captions += stream.feed(block)
            lags_s.append(machine.now_s - arrived_s)
        return captions + stream.flush(), max(lags_s)

    audio, _ = television
    machine.cost = 0.4  # A partial would take more than twice as long as the audio that it adds.
    (captions, lag_s), (bare, least_lag_s) = (follow(recognizer.stream(partials=each)) for each in (True, False))
    assert finals(captions) == bare
    assert 0 < len(captions) - len(bare) < len(audio) / SAMPLE_RATE / 2
    assert lag_s < least_lag_s + 3.5  # at most one partial more


@hypothesis.given(st.lists(st.integers(1, 30_000), min_size=1, max_size=4), st.sampled_from([0.2, 0.5, 0.8]))
@hypothesis.settings(max_examples=10)
def test_an_utterance_is_what_its_ending_foretold_however_it_is_fed(example, sizes, pause_s):
    def spans(sizes):
        segmenter, at, found = Segmenter(Cuts(pause_s, 20, 2)), 0, []
        for size in itertools.takewhile(lambda _: at < len(audio), itertools.cycle(sizes)):
            foretold = segmenter.ending
            for each in segmenter.feed(audio[at : (at := at + size)]):
                assert size != 1280 or np.array_equal(each.samples, foretold.samples)
                found.append((each.first_step, len(each.samples)))
        return found

    audio = np.concatenate([example, hiss(2)])
    assert spans([*sizes, 5000]) == spans([1280]) != []


def test_memory_and_words_stay_the_same(recognizer, example, machine):
    period = np.concatenate([example, hiss(30)])[: to_samples(30)]
    stream, held = recognizer.stream(), []
    tracemalloc.start()
    try:
        for _ in range(4):
            assert said(each for block in blocks(period, 16 * 1280) for each in stream.feed(block)) == EXAMPLE_TEXT
            machine.encoded_s.clear()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] - held[1] < 500_000
