"""Background sound made from nothing, for users who have no recordings of it."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import SAMPLE_RATE, Samples, at_peak, to_samples
from training.data.speech_set import CLIP_PEAK

Sound: TypeAlias = NDArray[np.floating]

_PIECE_SAMPLES = to_samples(4)
_TIME_S = np.arange(_PIECE_SAMPLES) / SAMPLE_RATE


def synthetic_noise(seconds: float, random: np.random.Generator) -> Samples:
    """Fans, surf, clatter, hum and tunes, a few seconds of each in turn."""
    kinds: list[Callable[[np.random.Generator], Sound]] = [_hiss, _swell, _clatter, _hum, _tune]
    pieces = [kinds[index % len(kinds)](random) for index in range(-(-to_samples(seconds) // _PIECE_SAMPLES))]
    return np.concatenate([at_peak(piece.astype(np.float32), CLIP_PEAK) for piece in pieces])


def _hiss(random: np.random.Generator) -> Sound:
    hertz = np.fft.rfftfreq(_PIECE_SAMPLES, 1 / SAMPLE_RATE) + 30
    bumps = np.interp(np.log(hertz), np.linspace(3.4, 9, 9), random.normal(0, 0.7, 9))
    colour = hertz ** -random.uniform(0, 1) * np.exp(bumps)
    return np.fft.irfft(np.fft.rfft(random.normal(size=_PIECE_SAMPLES)) * colour)


def _swell(random: np.random.Generator) -> Sound:
    return _hiss(random) * (1.1 + np.sin(2 * np.pi * 10 ** random.uniform(-0.7, 1.3) * _TIME_S))


def _clatter(random: np.random.Generator) -> Sound:
    envelope = np.full(_PIECE_SAMPLES, 0.01)
    for start in random.integers(_PIECE_SAMPLES, size=random.integers(2, 30)):
        decay = np.exp(-_TIME_S[: _PIECE_SAMPLES - start] / 10 ** random.uniform(-2.5, -0.9))
        envelope[start:] += random.uniform(0.1, 1) * decay
    return _hiss(random) * envelope


def _hum(random: np.random.Generator) -> Sound:
    hiss = _hiss(random)
    return _note(10 ** random.uniform(1.7, 3), _PIECE_SAMPLES, random) + 0.1 * hiss / hiss.std()


def _tune(random: np.random.Generator) -> Sound:
    tune = np.zeros(_PIECE_SAMPLES, np.float32)
    for start in random.integers(_PIECE_SAMPLES, size=random.integers(8, 30)):
        length = min(to_samples(1), _PIECE_SAMPLES - int(start))
        decay = np.exp(-_TIME_S[:length] / random.uniform(0.05, 0.25))
        tune[start : start + length] += _note(110 * 2 ** (random.integers(40) / 12), length, random) * decay
    return tune


def _note(pitch_hz: float, length: int, random: np.random.Generator) -> Sound:
    harmonics = np.arange(1, min(8, int(SAMPLE_RATE / 2 / pitch_hz)) + 1)
    return (random.random(len(harmonics)) / harmonics) @ np.sin(
        2 * np.pi * pitch_hz * harmonics[:, None] * _TIME_S[:length]
    )
