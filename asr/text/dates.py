"""Rewriting the full dates in a text as YYYY-MM-DD.

A pattern finds the candidates and the attention model reads them. Whatever is ambiguous, impossible or
doubtful stays as it was.
"""

import datetime
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

from asr.text.model import SHIPPED, TextModel
from asr.text.number_words import MONTHS, cardinal, ordinal
from asr.transcript import Word

_MIN_PROBABILITY = 0.5
# A number before one of these is an amount, not a year.
_COUNTED = (
    *("hundred", "thousand", "million", "billion", "percent", "dollars", "pounds", "euros", "people", "times"),
    *("men", "women", "miles", "feet", "meters", "metres", "seconds", "minutes", "hours", "days", "years"),
)


def _any_of(names: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(names, key=len, reverse=True)).replace(' ', '[ -]')})\\b"


def _cardinals(start: int, end: int) -> str:
    return _any_of(map(cardinal, range(start, end)))


@cache
def _pattern() -> re.Pattern[str]:
    month = rf"(?:{_any_of(MONTHS)}|{_any_of(['sept', *(name[:3] for name in MONTHS)])}\.?)"
    day = rf"(?:[0-3]?[0-9](?:st|nd|rd|th)?\b|{_any_of(map(ordinal, range(1, 40)))}|{_cardinals(1, 40)})"
    in_full = rf"(?:{_cardinals(1, 3)} thousand|{_cardinals(11, 20)} hundred)\b(?:(?: and)? {_cardinals(1, 100)})?+"
    in_pairs = rf"{_cardinals(10, 21)}[ -](?:oh?[ -]{_cardinals(1, 10)}|{_cardinals(10, 100)})"
    year = rf"(?>(?:1[0-9]|20)[0-9][0-9]\b|{in_full}|{in_pairs})"
    to_year = r"(?:,? (?:of )?|[,/-])"
    forms = (
        rf"{month}[ /-](?:the )?{day}{to_year}{year}",
        rf"(?:the )?{day}(?:\.? (?:day of |of )?|[/-]){month}{to_year}{year}",
        r"(?P<first>[0-3]?[0-9])(?P<mark>[/.-])(?P<second>[0-3]?[0-9])(?P=mark)(?:1[0-9]|20)[0-9][0-9]",
        r"(?:1[0-9]|20)[0-9][0-9]/[01]?[0-9]/[0-3]?[0-9]",
    )
    longer_number = rf"\w|[/.,:][0-9]|-\w|'s|%| {_any_of(_COUNTED)}"
    return re.compile(rf"(?<![\w/.$£€-])(?:{'|'.join(forms)})(?!{longer_number})", re.IGNORECASE)


@cache
def _unfinished_number() -> re.Pattern[str]:
    """What must not come just before a date: "the 5th to", "version", or the "forty" of "forty first"."""
    any_day = rf"(?:\b[0-3]?[0-9](?:st|nd|rd|th)?|\b{_any_of(map(ordinal, range(1, 32)))}|\b{_cardinals(1, 32)})"
    tens = _any_of(map(cardinal, range(20, 100, 10)))
    return re.compile(
        rf"(?:(?<!-){any_day} ?(?:to|and|or|through|until|[–-]) ?|\b{tens} |\b(?:version|release|build|section) )$",
        re.IGNORECASE,
    )


@cache
def _model() -> TextModel:
    return TextModel(SHIPPED["dates"])


def find_dates(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and ISO form of each date that can be read in exactly one way."""
    previous_end = 0
    for match in _pattern().finditer(text):
        before, previous_end = text[max(previous_end, match.start() - 40) : match.start()], match.end()
        starts_with_month = match[0][:3].lower() in {name[:3] for name in MONTHS}
        if not starts_with_month and _unfinished_number().search(before):
            continue
        if (
            match["first"]
            and int(match["first"]) != int(match["second"])
            and max(int(match["first"]), int(match["second"])) <= 12
        ):
            continue
        if date := _read(match[0]):
            yield match.start(), match.end(), date.isoformat()


def _read(phrase: str) -> datetime.date | None:
    plain = re.sub(r"\bo\b", "oh", phrase.lower())
    if re.search(r"(?:twenty|thirty)[ -](?:one|two) thousand$", plain):
        return None  # "In June twenty two thousand came" has no day in it.
    guess = _model().guess(plain)[0]
    try:
        date = datetime.date.fromisoformat(guess.text)
    except ValueError:
        return None
    figures_kept = {*map(int, re.findall(r"[0-9]+", plain))} <= {date.year, date.month, date.day}
    return date if figures_kept and guess.probability >= _MIN_PROBABILITY else None


def iso_dates(text: str) -> str:
    """ "We met on July 20th, 1969." -> "We met on 1969-07-20." """
    for start, end, date in reversed(list(find_dates(text))):
        text = text[:start] + date + text[end:]
    return text


def with_iso_dates(words: Sequence[Word]) -> list[Word]:
    """Each date's words become one word, which lasts as long as they did."""
    merged = list(words)
    offsets = [0, *accumulate(len(word.word) for word in words)]
    for start, end, date in reversed(list(find_dates("".join(word.word for word in words)))):
        first, after = bisect_right(offsets, start) - 1, bisect_left(offsets, end)
        run = merged[first:after]
        text = "".join(word.word for word in run)
        text = text[: start - offsets[first]] + date + text[end - offsets[first] :]
        merged[first:after] = [Word(text, run[0].start, run[-1].end, min(word.probability for word in run))]
    return merged
