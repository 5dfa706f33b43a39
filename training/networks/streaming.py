"""The causal network that hears live audio in 40 ms steps, in two sizes: the listener and the segmenter.

All state is passed in and handed back, so a stream gives the same answers however it is cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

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
    """A depthwise convolution over time, then a mix of the channels, added to the input."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(kernel, width) * kernel**-0.5)
        self.mix = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
        )

    def forward(self, states: Tensor, around: Tensor) -> Tensor:
        """(batch, steps, width), and the same with as many neighbouring steps as the kernel reaches."""
        if torch.onnx.is_in_onnx_export():  # onnxruntime would run a depthwise Conv one channel at a time.
            blurred = (around.unfold(1, len(self.taps), 1).transpose(2, 3) * self.taps).sum(dim=2)
        else:
            image, kernel = around.transpose(1, 2)[:, :, None], self.taps.T[:, None, None]
            blurred = functional.conv2d(image, kernel, groups=len(kernel))[:, :, 0].transpose(1, 2)
        return states + self.mix(blurred)


class ConvGru(nn.Module):
    """Spectrogram, convolution blocks and a GRU, with a classifier on the GRU's features."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.spectrogram = LogMel(shape.bands, shape.hop_samples)
        self._frames_per_step = STEP_SAMPLES // shape.hop_samples
        self.stem = nn.Sequential(
            nn.Linear(shape.bands * self._frames_per_step, shape.width), nn.LayerNorm(shape.width)
        )
        self.blocks = nn.ModuleList(ConvBlock(shape.width, _KERNEL_STEPS) for _ in range(shape.blocks))
        self.norm = nn.LayerNorm(shape.width)
        self.gru = nn.GRU(shape.width, shape.width, batch_first=True)
        self.classifier = nn.Linear(shape.width, shape.classes)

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
        states, pasts = self.convolve(log_mel, state[1:-1])
        features, memory = self.recur(states, state[-1])
        return features, self.classifier(features), [tail, *pasts, memory]

    def frames(self, samples: Tensor, tail: Tensor) -> tuple[Tensor, Tensor]:
        recent = torch.cat([tail, samples], dim=1)
        return self.spectrogram(recent) / 2 + 2, recent[:, -tail.shape[1] :]

    def convolve(self, log_mel: Tensor, pasts: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        stacked = log_mel.reshape(len(log_mel), -1, self.shape.bands * self._frames_per_step)
        # Loudness varies far more than the spectrum's shape and says far less, so most of it is taken out.
        states = self.stem(3 * (stacked - 0.9 * stacked.mean(dim=2, keepdim=True)))
        following = []
        for block, past in zip(self.blocks, pasts, strict=True):
            recent = torch.cat([past, states], dim=1)
            states = block(states, recent)
            following.append(recent[:, 1 - _KERNEL_STEPS :])
        return self.norm(states), following

    def recur(self, states: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        recalled, memory = self.gru(states, memory)
        return recalled + 0.5 * states, memory
