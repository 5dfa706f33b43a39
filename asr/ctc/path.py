"""Greedy CTC: the likeliest label at each position, with repeats and then blanks taken out."""

from typing import NamedTuple, Self

import numpy as np

from asr.audio.pcm import Floats
from asr.ctc.alphabet import BLANK, to_text
from asr.search import Hypothesis, Indices


class BestPath(NamedTuple):
    labels: Indices
    positions: Indices  # where each label begins
    log_probs: Floats  # each label's, at its surest

    @classmethod
    def through(cls, letters: Floats) -> Self:
        best = letters.argmax(axis=1)
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        surest = np.maximum.reduceat(letters.max(axis=1), starts)
        written = best[starts] != BLANK
        return cls(best[starts][written], starts[written], surest[written])

    @property
    def text(self) -> str:
        return to_text(self.labels.tolist())

    def hypothesis(self, positions: int) -> Hypothesis:
        """In the tokens of `Letters`, each attending to its own position."""
        attention = np.arange(positions) == np.append(self.positions, positions - 1)[:, None]
        tokens = tuple((self.labels - 1).tolist())
        return Hypothesis(tokens, (*self.log_probs.tolist(), 0.0), tuple(attention.astype(np.float32)))
