"""Guessing the decoder's next tokens from what the CTC head has spelt.

A guess never decides a word: the decoder checks it, so a wrong one costs only a little time.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from asr.ctc.alphabet import SPACE, WILDCARD, spoken_labels
from asr.ctc.path import BestPath
from asr.recognizer.tokens import Tokens

# A drafted token costs about a sixth of the pass that it may save.
_WORTHWHILE = 0.3
_LONGEST_DRAFT = 14
# How often each kind of guess is right, given those before it.
_WORD_ODDS, _SPLIT_WORD_ODDS, _COMMA_ODDS, _STOP_ODDS = 0.92, 0.6, 0.5, 0.8
_PAUSE_POSITIONS = 16
_MID_WORD_COST = 1.5


class HeadDraft:
    """A `Draft` that finds its place among the head's letters by edit distance."""

    def __init__(self, tokens: Tokens, path: BestPath) -> None:
        self._tokens, self._path, self._text = tokens, path, path.text
        self._gains = 1 + (path.labels == np.arange(WILDCARD + 1)[:, None])
        between_words = np.append(path.labels == SPACE, True)
        self._costs = np.arange(len(between_words)) + _MID_WORD_COST * ~between_words
        # For the tokens followed so far, and each prefix of the head's text: their lengths less their distance.
        self._followed: Sequence[int] = ()
        self._shared = np.zeros(len(between_words), np.int64)

    def __call__(self, written: Sequence[int]) -> list[int]:
        guess: list[int] = []
        odds = 1.0
        for token, chance in self._continuation(self._place(written), written):
            if (odds := odds * chance) < _WORTHWHILE or len(guess) == _LONGEST_DRAFT:
                break
            guess.append(token)
        return guess

    def _place(self, written: Sequence[int]) -> int:
        """How many of the head's letters the written tokens account for."""
        if written[: len(self._followed)] != self._followed:
            self._followed, self._shared[:] = (), 0
        shared = self._shared
        for label in spoken_labels(self._tokens.decode(written[len(self._followed) :])):
            shared[1:] = np.maximum.accumulate(np.maximum(shared[1:], shared[:-1] + self._gains[label]))
        self._followed = written
        return int((self._costs - shared).argmin())

    def _continuation(self, place: int, written: Sequence[int]) -> Iterator[tuple[int, float]]:
        encode, path = self._tokens.encode_exactly, self._path
        last = self._tokens.spell(written[-1]) if written else b"."
        opens_sentence, punctuated = last.endswith((b".", b"?", b"!")), not last[-1:].isalnum()
        for match in re.compile(r" ?[^ ]+").finditer(self._text, place):
            word, (start, end) = match[0], match.span()
            if start and not punctuated and path.positions[start] - path.positions[start - 1] > _PAUSE_POSITIONS:
                yield encode(",")[0], _COMMA_ODDS
            if opens_sentence or re.fullmatch(r" i('.*)?", word):
                word = f" {word.strip().capitalize()}"
            first, *rest = encode(word)
            sureness = float(np.exp(path.log_probs[start:end].sum() / 2))
            yield first, sureness * (_SPLIT_WORD_ODDS if rest and "'" not in word else _WORD_ODDS)
            yield from ((token, _WORD_ODDS) for token in rest)
            opens_sentence = punctuated = False
        if not punctuated:
            yield encode(".")[0], _STOP_ODDS
