"""From a phrase as people type it to the way that it is said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from asr.errors import AuricleError
from asr.search import Search
from asr.text.model import SHIPPED, TextModel
from asr.text.number_words import cardinal
from wakeword.phonetics.dictionary import look_up, split_words
from wakeword.phonetics.phonemes import CLASSES, CONSONANTS, VOWELS, Pronunciation, to_classes

MIN_PHONEMES = 4
# Three seconds' worth, which is as far back as a detector remembers.
MAX_PHONEMES = 30
_MAX_LETTERS = 200
_BEFORE_PHONEMES = "="
_ZEROS = {"": "", "00": "hundred", "000": "thousand"}


@dataclass(frozen=True)
class Phrase:
    words: tuple[str, ...]
    pronunciations: tuple[Pronunciation, ...]  # one for each word

    @classmethod
    def parse(cls, text: str) -> Self:
        """A phrase, or a phrase and its phonemes: "okay nabu = OW K EY1, N AA1 B UW"."""
        if len(text) > _MAX_LETTERS:
            raise AuricleError(f"a phrase may have at most {_MAX_LETTERS} characters, not {len(text)}")
        written, given, said = text.partition(_BEFORE_PHONEMES)
        words = spoken_words(written)
        if not words:
            raise AuricleError(f"{text!r} has no words in it")
        if not given:
            return cls(words, tuple(pronounce(word)[0] for word in words))
        pronunciations = tuple(map(_parse_phonemes, said.split(",")))
        if len(pronunciations) not in (1, len(words)):
            raise AuricleError(f"{text!r}: put a comma between each two words' phonemes, or none at all")
        return cls(words if len(pronunciations) > 1 else (" ".join(words),), pronunciations)

    @staticmethod
    def written(text: str) -> str:
        """A typed phrase without any phonemes that follow it."""
        return text.partition(_BEFORE_PHONEMES)[0].strip()

    @staticmethod
    def gives_phonemes(text: str) -> bool:
        return _BEFORE_PHONEMES in text

    @classmethod
    def restore(cls, words: Sequence[str], pronunciations: Sequence[Sequence[str]]) -> Self:
        """Rebuild a stored phrase, raising KeyError or ValueError for one that cannot be said."""
        phrase = cls(tuple(map(str, words)), tuple(tuple(map(str, said)) for said in pronunciations))
        if not to_classes(phrase.phonemes) or len(words) != len(pronunciations):
            raise ValueError(words)
        return phrase

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def phonemes(self) -> Pronunciation:
        return tuple(phoneme for word in self.pronunciations for phoneme in word)

    def __str__(self) -> str:
        """As `parse` takes it."""
        return f"{self.text} {_BEFORE_PHONEMES} {', '.join(map(' '.join, self.pronunciations))}"

    def require_reliable(self) -> None:
        count = len(self.phonemes)
        if count < MIN_PHONEMES:
            raise AuricleError(
                f"{self.text!r} is too short to be reliable: its {count} sounds turn up all through "
                f'ordinary speech; try a longer phrase, such as "okay {self.text}"'
            )
        if count > MAX_PHONEMES:
            raise AuricleError(f"{self.text!r} is too long: it has {count} sounds, and the most is {MAX_PHONEMES}")


def spoken_words(text: str) -> tuple[str, ...]:
    """The same for any way of typing one phrase: "R2-D2!" gives r, two, d, two."""
    return tuple(part for word in split_words(Phrase.written(text)) for part in _spell_number(word).split())


def is_english_spelling(word: str) -> bool:
    return bool(re.fullmatch(r"[a-z']+|[0-9]+", word))


def pronounce(word: str, guesses: int = 3) -> list[Pronunciation]:
    """A lower-case word's pronunciations, the likeliest first: the dictionary's, or else the model's guesses."""
    if not is_english_spelling(word):
        raise AuricleError(
            f"cannot pronounce {word!r}: spell it as it sounds in English letters, or make it with `wakeword train`"
        )
    if known := look_up(word):
        return known
    # Loaded each time, in a few milliseconds, since a listener would otherwise hold its memory for ever.
    guessed = TextModel(SHIPPED["pronunciation"]).guess(word, Search(beam_size=guesses))
    return [tuple(guess.text.split()) for guess in guessed]


def _spell_number(word: str) -> str:
    """47 and 9000 are read as numbers. Others, such as 007 and 101, are read figure by figure."""
    if number := re.fullmatch(r"([1-9][0-9]??)(000|00|)", word):
        return f"{cardinal(int(number[1]))} {_ZEROS[number[2]]}"
    return " ".join(cardinal(int(digit)) for digit in word) if word.isdecimal() else word


def _parse_phonemes(text: str) -> Pronunciation:
    phonemes = text.upper().split()
    for phoneme in phonemes or ["nothing"]:
        if not re.fullmatch(f"({'|'.join(VOWELS)})[012]?|{'|'.join(CONSONANTS)}", phoneme):
            raise AuricleError(f"{phoneme} is not a phoneme: use {' '.join(CLASSES[1:])}")
    return tuple(f"{each}0" if each in VOWELS else each for each in phonemes)
