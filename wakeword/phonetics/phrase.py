"""From a phrase as people type it to the way that it is said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from asr.errors import AuricleError
from asr.search import Search
from asr.text.model import SHIPPED, TextModel
from wakeword.phonetics.dictionary import dictionary, split_words
from wakeword.phonetics.phonemes import Pronunciation, to_classes

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class Phrase:
    words: tuple[str, ...]
    pronunciations: tuple[Pronunciation, ...]  # one for each word

    @classmethod
    def parse(cls, text: str) -> Self:
        words = [part for word in split_words(text) for part in _spell_digits(word)]
        if not words:
            raise AuricleError(f"{text!r} has no words in it")
        return cls(tuple(words), tuple(pronounce(word)[0] for word in words))

    @classmethod
    def restore(cls, words: Sequence[str], pronunciations: Sequence[Sequence[str]]) -> Self:
        """Rebuild a stored phrase, raising KeyError for a phoneme that does not exist."""
        phrase = cls(tuple(map(str, words)), tuple(map(tuple, pronunciations)))
        to_classes(phrase.phonemes)
        return phrase

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def phonemes(self) -> Pronunciation:
        return tuple(phoneme for word in self.pronunciations for phoneme in word)


def pronounce(word: str, guesses: int = 3) -> list[Pronunciation]:
    """A lower-case word's pronunciations, the likeliest first: the dictionary's, or else the model's guesses."""
    if word in dictionary():
        return dictionary()[word]
    if not re.fullmatch(r"[a-z']+", word):
        raise AuricleError(f"cannot pronounce {word!r}: spell it as it sounds, in English letters")
    return [tuple(guess.text.split()) for guess in _model().guess(word, Search(beam_size=guesses))]


@cache
def _model() -> TextModel:
    return TextModel(SHIPPED["pronunciation"])


def _spell_digits(word: str) -> list[str]:
    return [_DIGITS[int(digit)] for digit in word] if word.isdecimal() else [word]
