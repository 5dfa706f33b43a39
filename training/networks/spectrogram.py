"""The log-mel spectrogram at the front of every graph."""

import math

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from asr.audio.pcm import SAMPLE_RATE

FRAME_SAMPLES = 400
HOP_SAMPLES = 160
_RUN_SAMPLES = math.gcd(FRAME_SAMPLES, HOP_SAMPLES)
_BINS = FRAME_SAMPLES // 2 + 1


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
            real, imaginary = (frames @ _fourier_basis(samples.device)).square().split(_BINS, dim=2)
            return ((real + imaginary) @ self.filters).clamp(min=1e-10).log10()


def _fourier_basis(device: torch.device) -> Tensor:
    """A windowed DFT as a (frame, 2 * bins) matrix, which onnxruntime runs faster than its own DFT.

    It is computed, not stored, so that graphs stay small; onnxruntime folds it into a constant on loading.
    """
    time = torch.arange(FRAME_SAMPLES, device=device)[:, None]
    radians_per_sample = 2 * math.pi / FRAME_SAMPLES
    angles = (time * torch.arange(_BINS, device=device) % FRAME_SAMPLES) * radians_per_sample
    window = 0.5 - 0.5 * (time * radians_per_sample).cos()
    return torch.cat([angles.cos(), angles.sin()], dim=1) * window
