import datetime
from itertools import islice

import pytest

from asr import Word
from asr.text.dates import iso_dates, with_iso_dates
from asr.text.model import TextModel
from training.data.date_pairs import date_pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("July 20th 1969", "1969-07-20"),
        ("the twentieth of July nineteen sixty nine", "1969-07-20"),
        ("We met on Sunday, July 20, 1969, at noon.", "We met on Sunday, 1969-07-20, at noon."),
        (
            "From 1 Jan. 2000 to Sept. the twenty-first, two thousand and four.",
            "From 2000-01-01 to 2004-09-21.",
        ),
        ("FEBRUARY 29TH, 2024", "2024-02-29"),
        ("May first twenty twenty-one", "2021-05-01"),
        ("March twenty nineteen oh five", "1905-03-20"),
        ("25/12/2021, 12/25/2021, 4.4.2021 or 2021/3/4", "2021-12-25, 2021-12-25, 2021-04-04 or 2021-03-04"),
    ],
)
def test_full_dates_are_rewritten(text, expected):
    assert iso_dates(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "3/4/2021",
        "February 30th",
        "February 30th, 2021",
        "February 29th 1900",
        "the thirty first of April nineteen ninety",
        "the forty first of May 2020",
        "July 20th",
        "July 1969",
        "July twenty twenty one",
        "July 20th '69",
        "from the 5th to the 7th of May 2021",
        "5-7 May 2021",
        "On May 5 2000 million was spent",
        "version 1.13.2020.4",
        "version 1.13.2020",
        "You may 10 2000 times",
        "in June twenty two thousand came",
        "by 2 May twenty thirty-minute calls",
        "on June 5, 1500 dollars",
        "You may march 20 miles.",
    ],
)
def test_all_else_stays_as_it_was(text):
    assert iso_dates(text) == text


def test_held_out_dates_and_phrasings():
    model, pairs = TextModel.find("dates"), list(islice(date_pairs(held_out=True), 1500))
    assert sum(model.guess(text)[0].text == date for text, date in pairs) >= 0.995 * len(pairs)


def test_the_model_reads_capitals_and_punctuation_that_it_never_saw():
    assert TextModel.find("dates").guess("Sept. 3, 2001")[0].text == "2001-09-03"


def test_in_running_text_a_date_is_right_or_untouched():
    rewritten = possible = 0
    for text, date in islice(date_pairs(held_out=True), 600):
        try:
            allowed = {text, str(datetime.date.fromisoformat(date))}
        except ValueError:
            allowed = {text}
        result = iso_dates(f"It was {text}, I think.").removeprefix("It was ").removesuffix(", I think.")
        assert result in allowed
        rewritten, possible = rewritten + (result != text), possible + len(allowed) - 1
    assert rewritten >= 0.995 * possible


def test_a_dates_words_become_one_that_spans_their_time():
    spoken = [Word(text, at, at + 1, 0.9) for at, text in enumerate([" On", " July", " 20th,", " 1969.", " Yes."])]
    assert with_iso_dates(spoken) == [spoken[0], Word(" 1969-07-20.", 1, 4, 0.9), spoken[4]]
