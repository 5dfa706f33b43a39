"""The log-mel spectrogram at the front of every graph."""

import math

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from asr.audio.pcm import SAMPLE_RATE

FRAME_SAMPLES = 400
HOP_SAMPLES = 160
_RUN_SAMPLES = math.gcd(FRAME_SAMPLES, HOP_SAMPLES)
_MIDDLE = FRAME_SAMPLES // 2
_BINS = _MIDDLE + 1


class LogMel(nn.Module):
    """log10 of the power in Slaney mel bands, over 25 ms Hann windows. It pads nothing."""

    filters: Tensor

    def __init__(self, bands: int, hop_samples: int = HOP_SAMPLES) -> None:
        super().__init__()
        self.hop_samples = hop_samples
        with torch.device("cpu"):
            filters = melscale_fbanks(_BINS, 0, SAMPLE_RATE / 2, bands, SAMPLE_RATE, "slaney", "slaney")
        self.register_buffer("filters", filters, persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        """(batch, samples) -> (batch, frames, bands)"""
        with torch.autocast(samples.device.type, enabled=False):
            # onnxruntime gathers runs of samples several times faster than single ones.
            runs = samples[:, : samples.shape[1] // _RUN_SAMPLES * _RUN_SAMPLES].unflatten(1, (-1, _RUN_SAMPLES))
            frames = runs.unfold(1, FRAME_SAMPLES // _RUN_SAMPLES, self.hop_samples // _RUN_SAMPLES)
            frames = frames.transpose(2, 3).flatten(2)
            # Cosines are even about a frame's middle and sines are odd, so folding it there halves the work.
            front, back = frames[..., 1 : _MIDDLE + 1], frames[..., _MIDDLE:].flip(2)
            cosines, sines = _fourier_basis(samples.device)
            real, imaginary = (front + back) @ cosines, (front - back) @ sines
            return ((real * real + imaginary * imaginary) @ self.filters).clamp(min=1e-10).log10()


def _fourier_basis(device: torch.device) -> tuple[Tensor, Tensor]:
    """A windowed DFT's front half, as two (samples, bins) matrices, which onnxruntime runs faster than its own DFT.

    It is computed, not stored, so that graphs stay small; onnxruntime folds it into constants on loading.
    """
    time = torch.arange(1, _MIDDLE + 1, device=device)[:, None]  # The window is zero at a frame's first sample.
    radians_per_sample = 2 * math.pi / FRAME_SAMPLES
    angles = (time * torch.arange(_BINS, device=device) % FRAME_SAMPLES) * radians_per_sample
    # The middle sample is in both halves.
    window = torch.where(time == _MIDDLE, 0.5, 0.5 - 0.5 * (time * radians_per_sample).cos())
    return angles.cos() * window, angles.sin() * window
