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
    for word, *phonemes in map(str.split, _text().decode().strip().splitlines()):
        entries.setdefault(word.partition("(")[0], []).append(tuple(phonemes))
    return entries


def look_up(word: str) -> list[Pronunciation]:
    """One word's entry, without building the whole table, which would double a listener's memory."""
    at = _text().find(f"\n{word} ".encode())
    entry = re.compile(rb"(\n%s(\(\d\))? .*)+" % re.escape(word.encode())).match(_text(), at) if at >= 0 else None
    return [tuple(line.split()[1:]) for line in entry[0].decode().strip().splitlines()] if entry else []


@cache
def _text() -> bytearray:
    text = bytearray(b"\n")
    with lzma.open(Path(__file__).with_name("cmudict.txt.xz")) as lines:
        while piece := lines.read(65_536):
            text += piece
    return text


def split_words(text: str) -> list[str]:
    """Lower-case words and runs of digits, without accents or punctuation: "R2-D2!" gives r, 2, d, 2."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("’", "'"))
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    return re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)*|\d+", plain)
