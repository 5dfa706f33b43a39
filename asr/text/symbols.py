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
        """A symbol that training never saw is tried in lower case before it is given up as unknown."""
        return [self._ids.get(each) or self._ids.get(each.lower(), UNKNOWN) for each in self.unit.cut(text)]

    def decode(self, ids: Sequence[int]) -> str:
        return (" " if self.unit == Unit.WORD else "").join(self.symbols[id_] for id_ in ids)
