"""The wake-word benchmark's streams, built after Picovoice's method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, Samples, at_peak, to_int16, to_samples

_FRAME_SAMPLES = 512
_LATE_S = 0.5
_MAX_NOISE_FILES = 200
# A word has ended when its sound has fallen this far.
_END_BELOW_DB = 25


@dataclass(frozen=True)
class Stream:
    pcm: NDArray[np.int16]
    windows_s: list[tuple[float, float]]  # for each clip, when a detection must fire to count as a hit
    ends_s: list[float]

    @property
    def duration_s(self) -> float:
        return len(self.pcm) / SAMPLE_RATE


@dataclass(frozen=True)
class Condition:
    noise: Path
    below_db: float = 10  # the noise's loudest frame, against the clip's
    peaks_db: tuple[float, float] = (-26, -1)
    room: Callable[[Samples], Samples] = np.asarray
    channel: Callable[[Samples], Samples] = np.asarray


def build_stream(clips: Iterable[Path], condition: Condition, gaps_s: tuple[float, float] = (1, 2)) -> Stream:
    """Each clip at a random level, after a gap, in noise."""
    random, noise = np.random.default_rng(0), _noise(condition.noise)
    pieces, windows_s, ends_s, at = [], [], [], 0
    for clip in map(read_audio, clips):
        half_gap = to_samples(random.uniform(*gaps_s) / 2)
        piece, during = condition.room(np.pad(clip, half_gap)), slice(half_gap, half_gap + len(clip))
        bed = noise.take(np.arange(len(piece)) + random.integers(len(noise)), mode="wrap")
        bed *= _levels(piece).max() / _levels(bed[during]).max() / 10 ** (condition.below_db / 20)
        gain = 10 ** (random.uniform(*condition.peaks_db) / 20) / np.abs(piece).max()
        pieces.append(to_int16(condition.channel((piece + bed) * gain)))
        start_s, levels = (at + half_gap) / SAMPLE_RATE, _levels(clip)
        windows_s.append((start_s, start_s + len(clip) / SAMPLE_RATE + _LATE_S))
        frames = np.flatnonzero(levels > levels.max() / 10 ** (_END_BELOW_DB / 20))[-1] + 1
        ends_s.append(start_s + frames * _FRAME_SAMPLES / SAMPLE_RATE)
        at += len(pieces[-1])
    return Stream(np.concatenate(pieces), windows_s, ends_s)


def through_8_khz(samples: Samples) -> Samples:
    return soxr.resample(soxr.resample(samples, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)


def reverberant_room() -> Callable[[Samples], Samples]:
    """A room of 7 by 5 by 3 m that rings for 0.7 s, with 3.6 m between talker and microphone."""
    import pyroomacoustics
    from scipy.signal import fftconvolve

    absorption, order = pyroomacoustics.inverse_sabine(0.7, (7, 5, 3))
    room = pyroomacoustics.ShoeBox(
        (7, 5, 3), SAMPLE_RATE, materials=pyroomacoustics.Material(absorption), max_order=order
    )
    room.add_source((2, 1.5, 1.6)).add_microphone((5, 3.4, 1)).compute_rir()
    return lambda samples: fftconvolve(samples, room.rir[0][0])[: len(samples)].astype(np.float32)


@cache
def _noise(folder: Path) -> Samples:
    paths = find_audio(folder)
    paths = paths[:: -(-len(paths) // _MAX_NOISE_FILES)]
    return np.concatenate([at_peak(np.trim_zeros(read_audio(path)), 1) for path in paths])


def _levels(samples: Samples) -> Samples:
    frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    return np.sqrt(np.square(frames).mean(axis=1)) + 1e-6
