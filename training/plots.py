"""Pictures of spectrograms and attention."""

from collections.abc import Sequence
from pathlib import Path

import librosa
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asr.audio.pcm import SAMPLE_RATE, Samples
from asr.pictures import save_picture
from asr.recognizer.reading import Reading
from asr.recognizer.timing import POSITION_S
from training.networks.spectrogram import FRAME_SAMPLES, LogMel

_BANDS = 80
_RANGE_BELS = 7


def show_spectrogram(axes: Axes, samples: Samples) -> None:
    """Draw the spectrogram that the networks hear, against seconds."""
    log_mel = LogMel(_BANDS)(torch.from_numpy(samples)[None])[0].T.numpy()
    extent = (0, len(samples) / SAMPLE_RATE, 0, _BANDS)
    axes.imshow(log_mel, "magma", aspect="auto", origin="lower", extent=extent, vmin=log_mel.max() - _RANGE_BELS)
    ticks_hz = np.array([250, 1000, 2000, 4000, 8000])
    axes.set_yticks(_BANDS * librosa.hz_to_mel(ticks_hz) / librosa.hz_to_mel(SAMPLE_RATE / 2), map(str, ticks_hz))
    axes.set_ylabel("Hz")


def draw_attention(samples: Samples, readings: Sequence[Reading], path: Path) -> None:
    """The spectrogram above a row for each word, which shows where the decoder looked as it wrote that word."""
    maps = [(reading.utterance.start_s, *reading.attention()) for reading in readings]
    words = [word for *_, reading_words in maps for word in reading_words]
    height = max(1.5, 0.17 * len(words))
    figure = Figure(figsize=(max(11, len(samples) / SAMPLE_RATE / 4), 3.2 + height), layout="constrained")
    sound, attention = figure.subplots(2, sharex=True, height_ratios=(2.5, height))
    show_spectrogram(sound, np.pad(samples, (0, FRAME_SAMPLES)))
    top = 0
    for start_s, weights, _ in maps:
        extent = (start_s, start_s + weights.shape[1] * POSITION_S, top + len(weights), top)
        shades = weights / weights.max(axis=1, keepdims=True)
        attention.imshow(shades, "Blues", aspect="auto", extent=extent, interpolation="nearest")
        top += len(weights)
    attention.set_yticks(np.arange(len(words)) + 0.5, words, size=9, parse_math=False)
    attention.set(xlim=(0, len(samples) / SAMPLE_RATE), ylim=(max(top, 1), 0), xlabel="seconds", facecolor="#f7fbff")
    save_picture(figure, path)
