"""Giving bare transcripts the capitals and punctuation that a model writes, so that it does not unlearn them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from asr.metrics import normalise

_WORD = re.compile(r"(\w+(?:['’]\w+)*)([.,?!;:]?)")
_SENTENCE_ENDS = (".", "?", "!")


class _Written(NamedTuple):
    word: str
    mark: str  # the punctuation after it
    opens_sentence: bool


def is_bare(text: str) -> bool:
    """All in one case and without punctuation, as many corpora are."""
    return (text.isupper() or text.islower()) and not re.search(r"[^\w\s'’-]", text)


def restyle(texts: Sequence[str], readings: Sequence[str], language: str) -> list[str]:
    """The words of each text, in the style of the model's own reading of the same clip."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for written in (written for reading in readings for written in _split(reading)):
        if not written.opens_sentence:
            forms[written.word.lower()][written.word] += 1
    usual = {word: seen.most_common(1)[0][0] for word, seen in forms.items()}
    return [
        reading if _is_right(reading, text, language) else _dress(text.lower().split(), list(_split(reading)), usual)
        for text, reading in zip(texts, readings, strict=True)
    ]


def _is_right(reading: str, text: str, language: str) -> bool:
    """Then it is kept whole, with its "Mr." and its "20%". What the scoring ignores, such as asides, must not stay."""
    said = normalise(text, language)
    return bool(said) and normalise(reading, language) == said and not re.search(r"[(\[<]", reading)


def _split(reading: str) -> Iterator[_Written]:
    opens_sentence = True
    for word, mark in _WORD.findall(reading):
        yield _Written(word, mark, opens_sentence)
        opens_sentence = mark in _SENTENCE_ENDS


def _dress(words: Sequence[str], reading: Sequence[_Written], usual: Mapping[str, str]) -> str:
    """Trust a capital on a word that was heard rightly, and a mark between two such words."""
    forms, marks = [usual.get(word, word) for word in words], [""] * len(words)
    for block in Levenshtein.opcodes(words, [each.word.lower() for each in reading]).as_matching_blocks():
        for offset, written in enumerate(reading[block.b : block.b + block.size]):
            if not written.opens_sentence:
                forms[block.a + offset] = written.word
            if offset < block.size - 1:
                marks[block.a + offset] = written.mark
    marks[-1] = reading[-1].mark if reading and reading[-1].mark in _SENTENCE_ENDS else "."
    return " ".join(
        (form[0].upper() + form[1:] if before in _SENTENCE_ENDS else form) + mark
        for form, mark, before in zip(forms, marks, [".", *marks], strict=False)
    )
