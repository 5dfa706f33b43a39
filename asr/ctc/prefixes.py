"""CTC prefix scores: the probability, over all paths, that a clip's letters begin in a given way."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import Floats
from asr.ctc.alphabet import BLANK, WILDCARD, Letters
from asr.search import Indices, Step

# Running sums of log-probabilities are subtracted from each other, which needs double precision.
Doubles: TypeAlias = NDArray[np.float64]

_WILDCARD_COST = 0.1


def with_wildcard(letters: Floats, floor: float) -> Doubles:
    """(labels, positions), none below `floor`. The wildcard matches anything, at a small cost for each letter."""
    wildcard = letters.max(axis=1) - _WILDCARD_COST
    return np.maximum(np.vstack([letters.T, wildcard]), floor, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Prefix:
    """Entry t of each array is the log-probability that the first t positions spell exactly this prefix."""

    last: int
    ending_in_blank: Doubles
    ending_anyhow: Doubles
    log_prob: float  # that the clip begins with it

    @property
    def whole_log_prob(self) -> float:
        """That the clip is this and no more."""
        return float(self.ending_anyhow[-1])

    def openings(self, label: int) -> Doubles:
        """For each position, the log-probability that `label` may begin there. A repeat needs a blank first."""
        return (self.ending_in_blank if label == self.last else self.ending_anyhow)[:-1]


class PrefixScorer:
    def __init__(self, letters: Floats, floor: float = -50.0) -> None:
        self.log_probs = with_wildcard(letters, floor)
        self._totals = np.pad(self.log_probs.cumsum(axis=1), ((0, 0), (1, 0)))
        self.empty = Prefix(BLANK, self._totals[BLANK], self._totals[BLANK], 0.0)

    def extend(self, prefix: Prefix, label: int) -> Prefix:
        openings = prefix.openings(label)
        in_label = self._stay(openings, label)
        in_blank = self._stay(in_label[:-1], BLANK)
        log_prob = float(np.logaddexp.reduce(openings + self.log_probs[label]))
        return Prefix(label, in_blank, np.logaddexp(in_label, in_blank), log_prob)

    def _stay(self, openings: Doubles, label: int) -> Doubles:
        """The forward recursion without its loop: begin the label at any position, and stay in it up to each."""
        totals = self._totals[label]
        return np.concatenate([[-np.inf], totals[1:] + np.logaddexp.accumulate(openings - totals[:-1])])


class PrefixDecoder:
    """An `asr.search.Decoder` over `Letters`, which makes the one search a CTC prefix beam search."""

    end = Letters.end

    def __init__(self, letters: Floats) -> None:
        self._scorer = PrefixScorer(letters)
        self._probabilities = np.exp(self._scorer.log_probs[BLANK + 1 : WILDCARD])
        self.max_tokens = len(letters) + 1

    def start(self) -> Step:
        return self._keep([self._scorer.empty])

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        moves = zip(parents.tolist(), tokens.tolist(), strict=True)
        return self._keep([self._scorer.extend(self._prefixes[parent], token + 1) for parent, token in moves])

    def _keep(self, prefixes: list[Prefix]) -> Step:
        self._prefixes = prefixes
        odds, attention = map(np.array, zip(*map(self._next, prefixes), strict=True))
        with np.errstate(divide="ignore"):
            return Step(np.log(odds).astype(np.float32), attention.astype(np.float32))

    def _next(self, prefix: Prefix) -> tuple[Doubles, Doubles]:
        """The probability of each next token, and of its beginning at each position."""
        openings = np.exp(prefix.ending_anyhow - prefix.log_prob)
        begins = self._probabilities * openings[:-1]
        if prefix.last != BLANK:
            repeat = prefix.last - 1
            begins[repeat] = self._probabilities[repeat] * np.exp(prefix.openings(prefix.last) - prefix.log_prob)
        return np.append(begins.sum(axis=1), openings[-1]), begins.sum(axis=0)
