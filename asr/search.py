"""The one search for every decoder: beam search with length normalisation, greedy at width one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import Floats
from asr.errors import AuricleError

Indices: TypeAlias = NDArray[np.int64]

MAX_BEAM_SIZE = 1000


class Step(NamedTuple):
    """A decoder's view of the next token, one row for each live hypothesis."""

    log_probs: Floats  # (hypotheses, vocabulary)
    attention: Floats  # (hypotheses, source positions)


class Decoder(Protocol):
    """An autoregressive decoder, already given its source."""

    @property
    def end(self) -> int:
        """The token that finishes a hypothesis."""

    @property
    def max_tokens(self) -> int:
        """The length at which an unfinished hypothesis is given up."""

    def start(self) -> Step:
        """Begin, or begin again, with one empty hypothesis."""

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        """Make hypothesis i the previous step's `parents[i]` followed by `tokens[i]`."""


class Vocabulary(Hashable, Protocol):
    """The text of a decoder's tokens. Those below `end` are text."""

    @property
    def end(self) -> int: ...

    def encode(self, text: str) -> list[int]:
        """The tokens of `text`, after a space."""

    def decode(self, tokens: Sequence[int]) -> str: ...

    def spell(self, token: int) -> bytes:
        """A token's UTF-8 bytes, which may be only part of a character."""


@dataclass(frozen=True)
class Hypothesis:
    """A decoded sequence. Once finished, `log_probs` and `attention` have a last entry for the end token."""

    tokens: tuple[int, ...] = ()
    log_probs: tuple[float, ...] = ()
    attention: tuple[Floats, ...] = ()

    @property
    def finished(self) -> bool:
        return len(self.log_probs) > len(self.tokens)

    @property
    def log_prob(self) -> float:
        return sum(self.log_probs)

    def extended(self, token: int, step: Step, row: int, end: int) -> "Hypothesis":
        return Hypothesis(
            self.tokens if token == end else (*self.tokens, token),
            (*self.log_probs, float(step.log_probs[row, token])),
            (*self.attention, step.attention[row]),
        )


@dataclass(frozen=True)
class Search:
    """How to search. Hypotheses rank by log-probability / length ** alpha, the end token counted."""

    beam_size: int = 1
    alpha: float = 0.7

    def __post_init__(self) -> None:
        if not 1 <= self.beam_size <= MAX_BEAM_SIZE:
            raise AuricleError(f"the beam size must be from 1 to {MAX_BEAM_SIZE}, not {self.beam_size}")
        if not 0 <= self.alpha <= 2:
            raise AuricleError(f"alpha must be from 0 to 2, not {self.alpha}")

    def score(self, hypothesis: Hypothesis) -> float:
        return hypothesis.log_prob / len(hypothesis.log_probs) ** self.alpha

    def run(self, decoder: Decoder) -> list[Hypothesis]:
        """The n-best list, best first. Each hypothesis that ends gives up its place in the beam."""
        done: list[Hypothesis] = []
        live = [Hypothesis()]
        step = decoder.start()
        while True:
            parents, grown = [], []
            for parent, token in _best_extensions(live, step.log_probs, self.beam_size - len(done)):
                hypothesis = live[parent].extended(token, step, parent, decoder.end)
                if hypothesis.finished or len(hypothesis.tokens) >= decoder.max_tokens:
                    done.append(hypothesis)
                else:
                    parents.append(parent)
                    grown.append(hypothesis)
            if not (live := grown):
                return sorted(done, key=lambda found: (found.finished, self.score(found)), reverse=True)
            step = decoder.advance(np.array(parents), np.array([each.tokens[-1] for each in live]))


GREEDY = Search()


def force(decoder: Decoder, tokens: Sequence[int]) -> Hypothesis:
    """Score a given sequence through the very calls that the search makes."""
    hypothesis, step = Hypothesis(), decoder.start()
    for token in tokens:
        hypothesis = hypothesis.extended(token, step, 0, decoder.end)
        step = decoder.advance(np.array([0]), np.array([token]))
    return hypothesis.extended(decoder.end, step, 0, decoder.end)


def _best_extensions(live: list[Hypothesis], log_probs: Floats, count: int) -> list[tuple[int, int]]:
    """The `count` likeliest (parent, token) pairs that are possible at all."""
    if count == 1:
        return [(0, int(log_probs[0].argmax()))]
    before = np.array([hypothesis.log_prob for hypothesis in live], np.float32)
    # Each row's best is a candidate, so with enough rows nothing below the worst of those need be sorted.
    least = (log_probs.max(axis=1) + before).min() - 1e-3 if len(live) >= count else -np.inf
    near = np.flatnonzero(log_probs > (least - before)[:, None])
    totals = log_probs.ravel()[near] + before[near // log_probs.shape[1]]
    best = near[np.argpartition(totals, -count)[-count:]] if count < len(near) else near
    return [divmod(int(index), log_probs.shape[1]) for index in best]
