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

# The CTC head may finish spelling a last word this far into the padding.
_SPELLING_POSITIONS = 5
# A word or two have no context to make up for lost detail, and cost little anyway.
_UNMERGED_PAIRS = 40


def heard_positions(samples: int) -> int:
    """How many of the first positions the CTC head reads, for a clip of this length."""
    return min(-(-samples // POSITION_SAMPLES) + _SPELLING_POSITIONS, POSITIONS)


class _Density(NamedTuple):
    real: int  # positions of true padding after the clip
    sampled: int  # positions that stand for the rest
    sinks_in_one: int  # neighbouring sinks that one stands for


_ORDINARY, _LEAN = _Density(25, 32, 1), _Density(8, 10, 3)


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
    lean: bool = False  # a third as much, for weights that are known to bear it
    merged: float = 0.0  # the share of the speech's pairs of positions that such weights bear to have merged

    def merges(self, samples: int) -> tuple[int, int]:
        """How many pairs of positions a clip has, and how many of them to merge."""
        pairs = samples // POSITION_SAMPLES // 2
        return pairs, int(self.merged * min(pairs, max(2 * (pairs - _UNMERGED_PAIRS), 0)))

    def lay_out(self, samples: Samples) -> PaddedClip:
        density = _LEAN if self.lean else _ORDINARY
        real = min(-(-len(samples) // POSITION_SAMPLES) + density.real, POSITIONS)
        padded = np.zeros((1, real * POSITION_SAMPLES), np.float32)
        padded[0, : len(samples)] = samples
        stands_for = np.ones(POSITIONS, np.float32)
        if self.sinks is not None:
            is_sink = np.zeros(POSITIONS, bool)
            is_sink[list(self.sinks)] = True
            sinks, plain = (real + np.flatnonzero(kind[real:]) for kind in (is_sink, ~is_sink))
            _sample(stands_for, plain, density.sampled)
            for run in np.split(sinks, np.flatnonzero(np.diff(sinks) > 1) + 1) if density.sinks_in_one > 1 else ():
                _sample(stands_for, run, -(-len(run) // density.sinks_in_one))
        positions = np.flatnonzero(stands_for)
        # All padding looks alike to the convolutions, except the window's last position, which sees its edge.
        sources = np.minimum(positions, real - 2)
        sources[positions == POSITIONS - 1] = real - 1
        return PaddedClip(padded, positions, sources, np.log(stands_for[positions]))


def _sample(stands_for: Floats, positions: Indices, count: int) -> None:
    """Let `count` evenly spaced positions stand for them all."""
    count = min(count, len(positions))
    edges = np.arange(count + 1) * len(positions) // max(count, 1)
    stands_for[positions] = 0
    stands_for[positions[(edges[:-1] + edges[1:]) // 2]] = np.diff(edges)
