"""Dates in many phrasings, each with its ISO form."""

import itertools
import random
import zlib
from collections.abc import Callable, Iterator

from asr.text.number_words import MONTHS, cardinal, ordinal

_HELD_OUT_ONE_IN = 8


def _suffixed(day: int) -> str:
    return f"{day}{ordinal(day)[-2:]}"


def _year_in_pairs(year: int) -> str:
    century, rest = divmod(year, 100)
    if rest == 0:
        return _year_in_full(year, "")
    return f"{cardinal(century)} {'oh ' if rest < 10 else ''}{cardinal(rest)}"


def _year_in_full(year: int, joiner: str) -> str:
    century, rest = divmod(year, 100)
    start = f"{cardinal(century // 10)} thousand" if century % 10 == 0 else f"{cardinal(century)} hundred"
    return f"{start} {joiner}{cardinal(rest)}" if rest else start


_ORDERS = (
    *(
        "{month} {day} {year}",
        "{month} the {day} {year}",
        "{month} {day} of {year}",
        "{month} the {day} of {year}",
    ),
    *(
        "{day} {month} {year}",
        "{day} of {month} {year}",
        "the {day} {month} {year}",
        "the {day} of {month} {year}",
    ),
    *("the {day} of {month} of {year}", "the {day} day of {month} {year}", "{day} day of {month} {year}"),
)
_MONTHS: dict[str, Callable[[int], str]] = {
    "name": lambda month: MONTHS[month - 1],
    "short": lambda month: MONTHS[month - 1][:3],
    "sept": lambda month: MONTHS[month - 1][: 4 if month == 9 else 3],
}
_DAYS: dict[str, Callable[[int], str]] = {
    "digits": str,
    "padded": "{:02}".format,
    "suffixed": _suffixed,
    "ordinal": ordinal,
    "cardinal": cardinal,
}
_YEARS: dict[str, Callable[[int], str]] = {
    "digits": str,
    "pairs": _year_in_pairs,
    "full": lambda year: _year_in_full(year, ""),
    "full with and": lambda year: _year_in_full(year, "and "),
}


def _is_held_out(thing: object) -> bool:
    return zlib.crc32(repr(thing).encode()) % _HELD_OUT_ONE_IN == 0


def date_pairs(*, held_out: bool) -> Iterator[tuple[str, str]]:
    """Endless pairs, as `asr.text.dates` presents them: in lower case, with spaces for punctuation.

    Held-out pairs share neither a date nor a phrasing (an order of parts, and a style for each) with the rest.
    Days run to 39 in every month: the model must write an impossible date faithfully, so that it can be refused.
    """
    dice = random.Random(held_out)
    # Short months differ only in September, so the two kinds are held out together.
    phrasings = [
        (order, month, day, year)
        for order, month, day, year in itertools.product(_ORDERS, _MONTHS, _DAYS, _YEARS)
        if _is_held_out((order, month == "name", day, year)) == held_out
    ]
    while True:
        year = dice.randrange(*dice.choice([(1000, 2100), (1800, 2100), (1990, 2040)]))
        month, day = dice.randint(1, 12), dice.randint(1, 39 if dice.random() < 0.15 else 31)
        if _is_held_out((year, month, day)) == held_out:
            order, month_style, day_style, year_style = dice.choice(phrasings)
            parts = {
                "month": _MONTHS[month_style](month),
                "day": _DAYS[day_style](day),
                "year": _YEARS[year_style](year),
            }
            text = order.format(**parts)
            if not held_out and dice.random() < 0.08:
                text = dice.choice(_in_figures(year, month, day, dice.choice(["", "02"])) or [text])
            yield text, f"{year}-{month:02}-{day:02}"


def _in_figures(year: int, month: int, day: int, padding: str) -> list[str]:
    """The all-figure forms that can be read in only one way."""
    m, d = format(month, padding), format(day, padding)
    return [f"{year} {m} {d}", *([f"{m} {d} {year}", f"{d} {m} {year}"] if day > 12 or day == month else [])]
