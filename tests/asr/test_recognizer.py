from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import asr
from asr.audio.pcm import SAMPLE_RATE, to_int16, to_samples
from asr.segmenter.segmenter import utterances
from tests.support import EXAMPLE, EXAMPLE_TEXT, hiss, sentences, silence, wer, words


def test_a_path_and_both_kinds_of_array_give_the_words(recognizer, example):
    for audio in (EXAMPLE, str(EXAMPLE), example, to_int16(example), [example[:999], example[999:]]):
        transcript = recognizer.transcribe(audio)
        assert (words(transcript.text), transcript.language) == (EXAMPLE_TEXT, "en")


@pytest.mark.parametrize(
    ("name", "count", "most"),
    [
        ("test-clean-200", 30, 0.07),
        ("test-other-200", 30, 0.14),
        ("commands-120", 120, 0.11),
    ],
)
def test_real_speech(recognizer, name, count, most):
    clips, texts = sentences(count, name)
    assert wer(texts, [recognizer.transcribe(clip).text for clip in clips]) < most


def test_times_are_true_after_a_long_silence_and_no_segment_spans_a_pause(recognizer, example):
    transcript = recognizer.transcribe(np.concatenate([silence(40), example, hiss(20), example]))
    starts = [segment.start for segment in transcript.segments if segment.text.startswith("The bread")]
    assert starts == pytest.approx([40.15, 60.15 + len(example) / SAMPLE_RATE], abs=0.15)
    assert all(segment.end - segment.start < 4 for segment in transcript.segments)
    timed = [word for segment in transcript.segments for word in segment.words]
    assert all(one.start <= one.end <= following.start for one, following in pairwise(timed))


def test_no_segment_spans_a_pause_in_mid_sentence(recognizer, example):
    pause_at, end = to_samples(1.94), to_samples(3)
    audio = np.concatenate([example[:pause_at], hiss(1.25, 1e-4), example[pause_at:end]])
    before, after = recognizer.transcribe(audio).segments
    assert (before.end, after.start) == pytest.approx((1.94, 3.19), abs=0.15)
    assert words(after.text) == "be ready soon"


def test_two_minutes_without_a_pause_are_cut_into_windows_and_read_through(recognizer):
    clips, texts = sentences(21)
    joined = np.concatenate([clip[to_samples(0.15) : -to_samples(0.15)] for clip in clips])
    assert len(joined) > to_samples(110)
    transcript = recognizer.transcribe(joined)
    assert len(transcript.passages) > 4
    singly = " ".join(recognizer.transcribe(clip).text for clip in clips)
    # The speaker changes at every sentence here, which costs more than the cuts in a chapter do.
    assert wer([" ".join(texts)], [transcript.text]) < wer([" ".join(texts)], [singly]) + 0.02
    assert len(transcript.text.split()) == pytest.approx(len(" ".join(texts).split()), rel=0.03)
    assert all(len(segment.text) <= 84 and segment.end - segment.start <= 7 for segment in transcript.segments)


def test_very_soft_speech_beside_a_slam(recognizer, example):
    slam = hiss(0.1, level=0.3)
    audio = np.concatenate([slam, hiss(0.3, 1e-4), example * 0.005])
    assert words(recognizer.transcribe(audio).text) == EXAMPLE_TEXT


def test_audio_that_ends_on_the_last_word(recognizer, example):
    assert words(recognizer.transcribe(example[: -to_samples(0.42)]).text) == EXAMPLE_TEXT


def test_the_segmenter_does_not_depend_on_the_chunking(example):
    audio = np.concatenate([example, hiss(3), *[example] * 6])

    def cuts(size):
        return [
            (each.first_step, len(each.samples)) for each in utterances(np.split(audio, range(size, len(audio), size)))
        ]

    assert cuts(333) == cuts(len(audio))
    assert len(cuts(333)) >= 3


def test_beam_search_gives_a_ranked_n_best_list(recognizer, example):
    (passage,) = recognizer.transcribe(example, asr.Options(beam_size=4)).passages
    scores = [each.score for each in passage.alternatives]
    assert (len(scores), scores) == (4, sorted(scores, reverse=True))
    assert passage.alternatives[0].text == passage.text
    assert words(passage.text) == EXAMPLE_TEXT


def test_threads_can_share_a_recognizer(recognizer):
    clips, _ = sentences(4)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(recognizer.transcribe, clips)) == list(map(recognizer.transcribe, clips))
