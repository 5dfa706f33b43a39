"""Merging neighbouring positions part-way up the encoder.

Speech changes more slowly than 50 times a second. So once the first layers have heard every position, the rest of
the encoder, and the decoder, can take a pair that differ little as one, with an attention bias of log 2.
"""

from typing import NamedTuple, Self

import numpy as np

from asr.audio.pcm import Floats
from asr.search import Indices


class Merge(NamedTuple):
    states: Floats  # (1, fewer positions, width)
    bias: Floats
    owners: Indices  # for each position as it was, the one that stands for it now

    @classmethod
    def of(cls, states: Floats, bias: Floats, pairs: int, count: int) -> Self:
        """Merge the `count` most alike of the first `pairs` pairs of positions."""
        steps = states[0, 1 : 2 * pairs : 2] - states[0, : 2 * pairs : 2]
        chosen = np.einsum("pw,pw->p", steps, steps).argsort()[:count]
        kept = np.ones(len(bias), bool)
        kept[2 * chosen + 1] = False
        owners = kept.cumsum() - 1
        merged, bias = states[:, kept], bias[kept]
        merged[0, owners[2 * chosen]] += steps[chosen] / 2
        bias[owners[2 * chosen]] += np.log(2)
        return cls(merged, bias, owners)
