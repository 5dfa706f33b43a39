"""The 39 ARPAbet phonemes of American English, as the listener numbers them."""

from collections.abc import Iterable
from typing import TypeAlias

# Vowels carry a stress digit: ("AH0", "L", "EH1", "K", "S", "AH0").
Pronunciation: TypeAlias = tuple[str, ...]

VOWELS = ("AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW")
CONSONANTS = (
    *("B", "CH", "D", "DH", "F", "G", "HH", "JH", "K", "L", "M", "N"),
    *("NG", "P", "R", "S", "SH", "T", "TH", "V", "W", "Y", "Z", "ZH"),
)
BLANK = 0
CLASSES = ("-", *VOWELS, *CONSONANTS)
# The word GRU follows this many of a phrase's last phonemes; the later stages check them all.
SLOTS = 16

_CLASS_OF = {phoneme: index for index, phoneme in enumerate(CLASSES)}


def unstressed(phoneme: str) -> str:
    return phoneme.rstrip("012")


def to_classes(pronunciation: Iterable[str]) -> list[int]:
    return [_CLASS_OF[unstressed(phoneme)] for phoneme in pronunciation]
