"""The panels that pictures are made of."""

import librosa
import numpy as np
import torch
from matplotlib.axes import Axes

from asr.audio.pcm import SAMPLE_RATE, Samples
from training.networks.spectrogram import LogMel

_BANDS = 80
_RANGE_BELS = 7


def show_spectrogram(axes: Axes, samples: Samples) -> None:
    """Draw the spectrogram that the networks hear, against seconds."""
    log_mel = LogMel(_BANDS)(torch.from_numpy(samples)[None])[0].T.numpy()
    extent = (0, len(samples) / SAMPLE_RATE, 0, _BANDS)
    axes.imshow(
        log_mel, "magma", aspect="auto", origin="lower", extent=extent, vmin=log_mel.max() - _RANGE_BELS
    )
    ticks_hz = np.array([250, 1000, 2000, 4000, 8000])
    axes.set_yticks(
        _BANDS * librosa.hz_to_mel(ticks_hz) / librosa.hz_to_mel(SAMPLE_RATE / 2), map(str, ticks_hz)
    )
    axes.set_ylabel("Hz")
