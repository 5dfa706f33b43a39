"""The wake-word benchmark's two streams, built after Picovoice's method."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, Samples, to_int16, to_samples

_NOISE_BELOW_DB = 10
_FRAME_SAMPLES = 512
_PEAKS_DB = (-26, -1)
_LATE_S = 0.5


@dataclass(frozen=True)
class Stream:
    pcm: NDArray[np.int16]
    windows_s: list[tuple[float, float]]  # for each clip, when a detection must fire to count as a hit

    @property
    def duration_s(self) -> float:
        return len(self.pcm) / SAMPLE_RATE


def build_stream(clips: Iterable[Path], noise_folder: Path, gaps_s: tuple[float, float]) -> Stream:
    """Each clip at a random level, after a gap, in noise whose loudest frame is 10 dB below the clip's."""
    random = np.random.default_rng(0)
    sounds = [np.trim_zeros(read_audio(path)) for path in find_audio(noise_folder)]
    noise = np.concatenate([sound / np.abs(sound).max() for sound in sounds])
    pieces, windows_s, at = [], [], 0
    for clip in map(read_audio, clips):
        half_gap = to_samples(random.uniform(*gaps_s) / 2)
        piece = np.pad(clip, half_gap)
        bed = noise.take(np.arange(len(piece)) + random.integers(len(noise)), mode="wrap")
        piece += bed * _loudest(clip) / _loudest(bed[half_gap : half_gap + len(clip)]) / 10 ** (_NOISE_BELOW_DB / 20)
        pieces.append(to_int16(piece * 10 ** (random.uniform(*_PEAKS_DB) / 20) / np.abs(clip).max()))
        windows_s.append(((at + half_gap) / SAMPLE_RATE, (at + half_gap + len(clip)) / SAMPLE_RATE + _LATE_S))
        at += len(piece)
    return Stream(np.concatenate(pieces), windows_s)


def _loudest(samples: Samples) -> float:
    frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    return float(np.sqrt(np.square(frames).mean(axis=1).max())) + 1e-6
