"""The causal networks that hear live audio in 40 ms steps: the listener, the segmenter and each word's GRU.

All state is passed in and handed back, so a stream gives the same answers however it is cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from asr.audio.pcm import STEP_SAMPLES
from training.networks.spectrogram import FRAME_SAMPLES, HOP_SAMPLES, LogMel
from wakeword.phonetics.phonemes import CLASSES

_KERNEL_STEPS = 5


@dataclass(frozen=True)
class Shape:
    bands: int
    hop_samples: int
    width: int
    blocks: int
    classes: int


LISTENER = Shape(bands=40, hop_samples=HOP_SAMPLES, width=192, blocks=4, classes=len(CLASSES))
SEGMENTER = Shape(bands=40, hop_samples=2 * HOP_SAMPLES, width=64, blocks=2, classes=1)


class ConvBlock(nn.Module):
    """A causal depthwise convolution over time, then a mix of the channels, added to the input."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(_KERNEL_STEPS, width) * _KERNEL_STEPS**-0.5)
        self.mix = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(2 * width, width),
        )

    def forward(self, states: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, steps, width) and the steps just before them."""
        recent = torch.cat([past, states], dim=1)
        # Spelt out, because onnxruntime runs a depthwise Conv one channel at a time.
        windows = recent.unfold(1, _KERNEL_STEPS, 1).transpose(2, 3)
        return states + self.mix((windows * self.taps).sum(dim=2)), recent[:, 1 - _KERNEL_STEPS :]


class ConvGru(nn.Module):
    """Spectrogram, convolution blocks and a GRU, with a classifier on the GRU's features."""

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        self.spectrogram = LogMel(shape.bands, shape.hop_samples)
        self._frames_per_step = STEP_SAMPLES // shape.hop_samples
        self.stem = nn.Sequential(
            nn.Linear(shape.bands * self._frames_per_step, shape.width), nn.LayerNorm(shape.width)
        )
        self.blocks = nn.ModuleList(ConvBlock(shape.width, dropout) for _ in range(shape.blocks))
        self.norm = nn.LayerNorm(shape.width)
        self.gru = nn.GRU(shape.width, shape.width, batch_first=True)
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(shape.width, shape.classes))

    def initial_state(self, batch: int) -> list[Tensor]:
        """The last samples heard, each block's last steps, and the GRU's memory."""
        zeros, shape = self.norm.weight.new_zeros, self.shape
        return [
            zeros(batch, FRAME_SAMPLES - shape.hop_samples),
            *(zeros(batch, _KERNEL_STEPS - 1, shape.width) for _ in self.blocks),
            zeros(1, batch, shape.width),
        ]

    def forward(self, samples: Tensor, state: Sequence[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        """(batch, whole steps of samples) -> features (batch, steps, width), logits, and the next state."""
        log_mel, tail = self.frames(samples, state[0])
        features, logits, rest = self.hear(log_mel, state[1:])
        return features, logits, [tail, *rest]

    def frames(self, samples: Tensor, tail: Tensor) -> tuple[Tensor, Tensor]:
        """The first half of `forward`, apart so that training can distort the spectrogram."""
        recent = torch.cat([tail, samples], dim=1)
        return self.spectrogram(recent) / 2 + 2, recent[:, -tail.shape[1] :]

    def hear(self, log_mel: Tensor, state: Sequence[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        states = self.stem(log_mel.reshape(len(log_mel), -1, self.shape.bands * self._frames_per_step))
        pasts = []
        for block, past in zip(self.blocks, state, strict=False):
            states, past = block(states, past)
            pasts.append(past)
        with torch.autocast(states.device.type, enabled=False):
            features, memory = self.gru(self.norm(states.float()), state[-1])
            return features, self.classifier(features), [*pasts, memory]


class WordGru(nn.Module):
    """Hears one wake word in the listener's features, and fires just after it ends."""

    def __init__(self, width: int = 64, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.gru = nn.GRU(LISTENER.width, width, batch_first=True)
        self.classifier = nn.Linear(width, 1)

    def initial_state(self, batch: int) -> Tensor:
        return self.classifier.weight.new_zeros(1, batch, self.gru.hidden_size)

    def forward(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, steps, listener width) -> logits (batch, steps), and the next memory."""
        states, memory = self.gru(self.dropout(features), memory)
        return self.classifier(states)[..., 0], memory
