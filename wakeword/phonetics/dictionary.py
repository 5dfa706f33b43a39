"""The CMU Pronouncing Dictionary (see cmudict.LICENSE)."""

import lzma
import re
import unicodedata
from functools import cache
from pathlib import Path

from wakeword.phonetics.phonemes import Pronunciation


@cache
def dictionary() -> dict[str, list[Pronunciation]]:
    """Each lower-case word's pronunciations, the usual one first."""
    entries: dict[str, list[Pronunciation]] = {}
    with lzma.open(Path(__file__).with_name("cmudict.txt.xz"), "rt", encoding="utf-8") as lines:
        for word, *phonemes in map(str.split, lines):
            entries.setdefault(word.partition("(")[0], []).append(tuple(phonemes))
    return entries


def split_words(text: str) -> list[str]:
    """Lower-case words and runs of digits, without accents or punctuation: "R2-D2!" gives r, 2, d, 2."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("’", "'"))
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    return re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)*|\d+", plain)
