"""Audio built from labelled clips, so that the truth about it is known."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

import numpy as np

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, Samples, at_peak, to_samples
from asr.corpora import Recording
from asr.metrics import plain
from asr.transcript import Transcript

_FRAME_SAMPLES = 160
_BELOW_PEAK_DB, _ABOVE_FLOOR_DB = 35, 10
# A stop consonant's closure is part of the word; a click further off is not.
_LONGEST_CLOSURE_FRAMES = 15


def trimmed(word: Samples) -> Samples:
    """A recording of one word, cut to the sound around its loudest moment."""
    frames = word[: len(word) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    decibels = 10 * np.log10(np.diff(frames).var(axis=1) + frames.var(axis=1) + 1e-12)
    least = max(decibels.max() - _BELOW_PEAK_DB, min(np.percentile(decibels, 10) + _ABOVE_FLOOR_DB, decibels.max()))
    loud = np.flatnonzero(decibels >= least)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _LONGEST_CLOSURE_FRAMES) + 1)
    sound = next(run for run in runs if decibels.argmax() in run)
    return frames[sound[0] : sound[-1] + 1].ravel()


def placed(words: Sequence[Samples], random: np.random.Generator) -> tuple[Samples, list[float]]:
    """Words 0.05 to 0.7 s apart, in faint hiss, and the time at which each starts."""
    parts: list[Samples] = []
    starts_s = []
    for word in map(trimmed, words):
        parts.append(np.zeros(to_samples(random.uniform(0.05, 0.7)), np.float32))
        starts_s.append(sum(map(len, parts)) / SAMPLE_RATE)
        parts.append(at_peak(word, 0.4))
    audio = np.pad(np.concatenate(parts), (0, to_samples(0.5)))
    return (audio + random.normal(0, 3e-4, len(audio))).astype(np.float32), starts_s


def start_errors(transcript: Transcript, texts: Sequence[str], starts_s: Sequence[float]) -> list[float]:
    """How late each word starts, wherever the transcript has one word for one that was said."""
    words = [word for segment in transcript.segments for word in segment.words]
    matcher = SequenceMatcher(None, [*map(plain, texts)], [plain(word.word) for word in words], autojunk=False)
    return [
        word.start - start_s
        for _, first, last, written_first, written_last in matcher.get_opcodes()
        if last - first == written_last - written_first
        for word, start_s in zip(words[written_first:written_last], starts_s[first:last], strict=True)
    ]


def chapters(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """LibriSpeech's sentences, in the order in which they were read, a list for each chapter."""
    ordered = sorted(recordings, key=lambda each: each.path)
    return [list(chapter) for _, chapter in groupby(ordered, lambda each: each.path.parent)]


def excerpts(folder: Path, length_s: float = 5) -> Iterator[Samples]:
    """Every recording under a folder, in consecutive clips."""
    for audio in map(read_audio, find_audio(folder)):
        count = max(len(audio) // to_samples(length_s), 1)
        yield from np.array_split(audio, count)
