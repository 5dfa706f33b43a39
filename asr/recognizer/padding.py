"""Sparse padding: encoding a short clip without paying for Whisper's whole 30 s window.

The padding cannot simply be cut off, because the model parks most of its attention there, above all on a few
fixed *sink* positions. So the sinks stay, and the rest is sampled: each position kept stands for its
neighbours, and gets an attention bias of the log of their number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import Floats, Samples
from asr.models.architecture import POSITION_SAMPLES, POSITIONS
from asr.search import Indices

_REAL_PADDING_POSITIONS = 25
_SAMPLED_POSITIONS = 32
# The CTC head may finish spelling a last word this far into the padding.
_SPELLING_POSITIONS = 5


def heard_positions(samples: int) -> int:
    """How many of the first positions the CTC head reads, for a clip of this length."""
    return min(-(-samples // POSITION_SAMPLES) + _SPELLING_POSITIONS, POSITIONS)


class PaddedClip(NamedTuple):
    """The encoder's inputs."""

    samples: Floats  # (1, samples): the clip and a little real silence
    positions: Indices  # the positions of the window to encode
    sources: Indices  # for each, the position in `samples` that has the same input
    bias: Floats


@dataclass(frozen=True)
class Padding:
    """One checkpoint's way of padding. `sinks=None` encodes the whole window, as Whisper was trained."""

    sinks: tuple[int, ...] | None = None

    def lay_out(self, samples: Samples) -> PaddedClip:
        real = min(-(-len(samples) // POSITION_SAMPLES) + _REAL_PADDING_POSITIONS, POSITIONS)
        padded = np.zeros((1, real * POSITION_SAMPLES), np.float32)
        padded[0, : len(samples)] = samples
        stands_for = np.ones(POSITIONS, np.float32)
        if self.sinks is not None:
            plain = np.setdiff1d(np.arange(real, POSITIONS), self.sinks, assume_unique=True)
            edges = np.unique(np.linspace(0, len(plain), _SAMPLED_POSITIONS + 1).astype(int))
            stands_for[plain] = 0
            stands_for[plain[(edges[:-1] + edges[1:]) // 2]] = np.diff(edges)
        positions = np.flatnonzero(stands_for)
        # All padding looks alike to the convolutions, except the window's last position, which sees its edge.
        sources = np.minimum(positions, real - 2)
        sources[positions == POSITIONS - 1] = real - 1
        return PaddedClip(padded, positions, sources, np.log(stands_for[positions]))
