"""The engine's one audio format, mono float32 at 16 kHz, and the ways into it."""

import wave
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from asr.errors import AuricleError

SAMPLE_RATE = 16_000
# The streaming networks (segmenter, listener, words) give one answer for each step.
STEP_SAMPLES = 640
STEP_S = STEP_SAMPLES / SAMPLE_RATE

Floats: TypeAlias = NDArray[np.float32]
Samples: TypeAlias = Floats

NO_SAMPLES: Samples = np.zeros(0, np.float32)

# Two channels that lose this share of their power when added carry one signal with a wire swapped.
_CANCELLED = 0.7
_PHASE_MEMORY_S = 2.0
# Mixing can overshoot 1 a little; this much means integers that were cast and not scaled.
_MAX_FLOAT_PEAK = 16


def to_samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def to_float(pcm: NDArray[Any]) -> Floats:
    """Scale integer PCM of any width to [-1, 1]; float PCM is already there."""
    if pcm.dtype.kind == "f":
        if not np.isfinite(pcm).all():
            raise AuricleError("the audio holds NaN or infinite samples")
        return pcm.astype(np.float32, copy=False)
    scaled = pcm.astype(np.float32)
    scaled *= 0.5 ** (8 * pcm.dtype.itemsize - 1)
    return scaled - 1 if pcm.dtype.kind == "u" else scaled


def to_int16(samples: Samples) -> NDArray[np.int16]:
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)


def at_peak(samples: Samples, peak: float) -> Samples:
    """Scale to a peak level. Digital silence stays as it is."""
    return samples * (peak / max(float(np.abs(samples).max(initial=0)), 1e-6))


def as_samples(audio: ArrayLike) -> Samples:
    """Take a caller's array of 16 kHz mono audio, int16 or float."""
    pcm = np.asarray(audio)
    if pcm.ndim != 1 or not (pcm.dtype == np.int16 or pcm.dtype.kind == "f"):
        raise AuricleError(
            f"audio must be a one-dimensional int16 or float array at {SAMPLE_RATE} Hz, "
            f"not {pcm.dtype} of shape {pcm.shape}"
        )
    samples = to_float(pcm)
    if pcm.dtype.kind == "f" and (peak := np.abs(samples).max(initial=0)) > _MAX_FLOAT_PEAK:
        raise AuricleError(f"float audio must lie within -1 to 1, but this reaches {peak:.0f}: divide it by 32768")
    return samples


def write_wav(path: Path, samples: Samples) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(to_int16(samples).tobytes())


class Converter:
    """Turns a stream of (channels, time) blocks at any rate into mono 16 kHz."""

    def __init__(self, rate: int, channels: int) -> None:
        self.rate = rate
        self.channels = channels
        self._covariance = np.zeros((channels, channels))
        self._resampler = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)

    def feed(self, block: Floats) -> Samples:
        mono = block[0] if self.channels == 1 else self._mix_down(block)
        return self._resampler.resample_chunk(mono) if self._resampler else mono

    def flush(self) -> Samples:
        return self._resampler.resample_chunk(NO_SAMPLES, last=True) if self._resampler else NO_SAMPLES

    def _mix_down(self, block: Floats) -> Samples:
        """Average the channels, first turning over any that would cancel the ones before it."""
        self._covariance *= np.exp(-block.shape[1] / (self.rate * _PHASE_MEMORY_S))
        self._covariance += block @ block.T
        power = self._covariance.diagonal()
        opposed = -2 * self._covariance > _CANCELLED * np.add.outer(power, power)
        signs = np.where(opposed[np.argmax(opposed.any(axis=1))], -1, 1).astype(np.float32)
        return signs @ block / self.channels


class Reblocker:
    """Regroups chunks of any length into whole blocks, so that results never depend on the chunking."""

    def __init__(self, block_samples: int) -> None:
        self._block_samples = block_samples
        self.remainder = NO_SAMPLES

    def feed(self, samples: Samples) -> Floats:
        """Return (blocks, block_samples), and hold the remainder."""
        samples = np.concatenate([self.remainder, samples])
        whole = len(samples) - len(samples) % self._block_samples
        self.remainder = samples[whole:].copy()
        return samples[:whole].reshape(-1, self._block_samples)

    def flush(self) -> Floats:
        """Return the remainder, filled up with silence."""
        return self.feed(np.zeros(-len(self.remainder) % self._block_samples, np.float32))
