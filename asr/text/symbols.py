"""Cutting text into a model's symbols, and putting it back together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

# Every alphabet begins with these. END also starts the decoder off.
PAD, END, UNKNOWN = 0, 1, 2
_RESERVED = ("<pad>", "<end>", "<unknown>")


class Unit(StrEnum):
    CHARACTER = "character"
    WORD = "word"

    def cut(self, text: str) -> list[str]:
        return text.split() if self == Unit.WORD else list(" ".join(text.split()))

    def glue(self, symbols: Iterable[str]) -> str:
        return (" " if self == Unit.WORD else "").join(symbols)


@dataclass(frozen=True)
class Alphabet:
    unit: Unit
    symbols: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str], unit: Unit) -> Self:
        return cls(unit, (*_RESERVED, *sorted({symbol for text in texts for symbol in unit.cut(text)})))

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: id_ for id_, symbol in enumerate(self.symbols) if id_ >= len(_RESERVED)}

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(each, UNKNOWN) for each in self.unit.cut(text)]

    def familiar(self, text: str) -> str:
        """Put what training never saw in a form that it did: capitals as small letters, punctuation as spaces."""

        def seen(symbol: str) -> str:
            if symbol in self._ids:
                return symbol
            return symbol.lower() if any(map(str.isalnum, symbol)) else " " * (" " in self._ids)

        return self.unit.glue(map(seen, self.unit.cut(text)))

    def decode(self, ids: Sequence[int]) -> str:
        return self.unit.glue(self.symbols[id_] for id_ in ids)
