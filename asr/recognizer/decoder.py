"""The attention decoder at work on one window, checking drafted tokens along the way."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from asr.models.architecture import MAX_TOKENS
from asr.recognizer.graphs import Branch, Decoded, Encoded, WhisperGraphs
from asr.recognizer.tokens import Tokens
from asr.search import Indices, Step

# Given the tokens written so far, a guess at the next few.
Draft: TypeAlias = Callable[[Sequence[int]], Sequence[int]]


class WindowDecoder:
    """An `asr.search.Decoder` that writes the text of one window.

    A pass over several tokens costs little more than a pass over one. So while there is one hypothesis, each
    pass also takes a draft of what follows, and the steps that keep to the draft need no pass of their own.
    """

    def __init__(
        self,
        graphs: WhisperGraphs,
        tokens: Tokens,
        audio: Encoded,
        prompt: Sequence[int],
        max_tokens: int,
        draft: Draft | None = None,
    ) -> None:
        self._graphs, self._tokens, self._audio, self._draft = graphs, tokens, audio, draft
        self.end = tokens.end
        self.token_limit = MAX_TOKENS - len(prompt)
        self.max_tokens = max_tokens
        self._opening = self._guess(())
        given = [*prompt, *self._opening]
        scored = [prompt.index(tokens.start), *range(len(prompt) - 1, len(given))]
        first = graphs.decode(audio, [Branch(given)], scored=scored)
        # How much it wants to open a bracket, for "(speaking in French)" or "[Music]".
        self.aside_probability = float(np.exp(first.log_probs[1, tokens.brackets]).sum())
        self.doubt = float(np.exp(first.log_probs[0, tokens.no_speech])) + self.aside_probability  # that this is speech
        self._first = first._replace(log_probs=first.log_probs[1:], attention=first.attention[1:])
        self.start()

    def start(self) -> Step:
        self._written: list[tuple[int, ...]] = [()]
        return self._keep(self._first, self._opening)

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        moves = list(zip(parents.tolist(), tokens.tolist(), strict=True))
        self._written = [(*self._written[parent], token) for parent, token in moves]
        if len(moves) == 1 and self._ahead[:1] == [moves[0][1]]:
            del self._ahead[0]
            return self._step()
        guess = self._guess(self._written[0]) if len(moves) == 1 else []
        trails = [trail[: len(trail) - len(self._ahead)] for trail in self._last.trails]
        branches = [Branch([token, *guess], trails[parent]) for parent, token in moves]
        return self._keep(self._graphs.decode(self._audio, branches, self._last.cache), guess)

    def _guess(self, written: Sequence[int]) -> list[int]:
        room = max(self.max_tokens - len(written) - 1, 0)
        return list(self._draft(written)[:room]) if self._draft else []

    def _keep(self, decoded: Decoded, guess: Sequence[int]) -> Step:
        self._last, self._ahead = decoded, list(guess)
        self._tokens.only_text(decoded.log_probs)
        return self._step()

    def _step(self) -> Step:
        end = len(self._last.log_probs) - len(self._ahead)
        rows = slice(end - len(self._written), end)
        return Step(self._last.log_probs[rows], self._last.attention[rows])
