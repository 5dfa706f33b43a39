"""Letting the model choose a reference's case and punctuation.

"HELLO THERE" scores far below "Hello, there." though the words are the same, which would lay every mistake
at the model's door. So the reference is scored as the model would most like to write it.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from asr.metrics import close_up, plain
from asr.search import Decoder, Indices, Step, Vocabulary

_MAX_MARKS_IN_A_ROW = 2
_LONGEST_TOKEN_BYTES = 32


class _Place(NamedTuple):
    written: int  # bytes of the text
    marks: int  # punctuation tokens since the last letter


class Spelling:
    """An `asr.search.Decoder` that can write only the given words, in any case, with any punctuation."""

    def __init__(self, decoder: Decoder, tokens: Vocabulary, words: str, max_tokens: int) -> None:
        self._decoder = decoder
        self._text = f" {close_up(plain(words))}".rstrip().encode()
        self._forms, self._marks = _token_forms(tokens)
        self._moves: list[dict[int, _Place]] = []
        self.end, self.max_tokens = decoder.end, max_tokens

    def start(self) -> Step:
        return self._restrict(self._decoder.start(), [_Place(0, 0)])

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        places = [self._moves[parent][token] for parent, token in zip(parents, tokens.tolist(), strict=True)]
        return self._restrict(self._decoder.advance(parents, tokens), places)

    def _restrict(self, step: Step, places: list[_Place]) -> Step:
        self._moves = [self._moves_from(place) for place in places]
        log_probs = np.full_like(step.log_probs, -np.inf)
        for row, moves in enumerate(self._moves):
            log_probs[row, list(moves)] = step.log_probs[row, list(moves)]
        return Step(log_probs, step.attention)

    def _moves_from(self, place: _Place) -> dict[int, _Place]:
        rest = self._text[place.written :]
        moves = {} if rest else {self.end: place}
        # Punctuation goes between words, and in an unspaced script between any two characters.
        if place.marks < _MAX_MARKS_IN_A_ROW and (not rest or rest[0] == ord(" ") or rest[0] >= 0xE0):
            moves |= dict.fromkeys(self._marks, _Place(place.written, place.marks + 1))
        if not place.marks:  # An apostrophe, whose form is empty, can go anywhere.
            moves |= dict.fromkeys(self._forms[b""], _Place(place.written, 1))
        # A hyphen or an opening quotation mark can stand for the space before a word.
        space_is_optional = rest.startswith(b" ") and (place.marks or not place.written)
        for skipped in (0, 1) if space_is_optional else (0,):
            for end in range(skipped + 1, min(len(rest), _LONGEST_TOKEN_BYTES) + 1):
                moves |= dict.fromkeys(self._forms.get(rest[skipped:end], ()), _Place(place.written + end, 0))
        return moves


@cache
def _token_forms(tokens: Vocabulary) -> tuple[dict[bytes, list[int]], list[int]]:
    """The tokens that write each run of lower-case bytes, and those that write only punctuation."""
    forms: dict[bytes, list[int]] = {}
    marks = []
    for token in range(tokens.end):
        piece = tokens.spell(token).decode(errors="surrogateescape")
        if re.fullmatch(r" ?[-.,;:!?'\"$%«»…—、。，！？]{1,3}", piece):
            marks.append(token)
        if piece == "'" or marks[-1:] != [token]:
            forms.setdefault(piece.lower().replace("'", "").encode(errors="surrogateescape"), []).append(token)
    return forms, marks
