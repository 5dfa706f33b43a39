"""The text models by input length and by beam width: `python -m benchmarks.text_models --help`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Annotated

from typer import Option

from asr.evaluation.cases import Fault
from asr.evaluation.summary import Summary
from asr.evaluation.text import by_source, evaluate_text
from asr.metrics import score, word_errors
from asr.search import Search
from asr.terminal import run_script
from asr.text.model import SHIPPED, TextModel
from benchmarks.common import print_table
from training.data.date_pairs import date_pairs
from training.recipes.text_pairs import TEST_DATES, pronunciation_pairs


def pronunciation_errors(guesses: Mapping[str, str], right: Mapping[str, Sequence[str]]) -> tuple[float, float]:
    """The shares of words and of phonemes that are wrong, against the nearest right answer, stress aside."""
    bare = {word: re.sub("[012]", "", guess) for word, guess in guesses.items()}
    nearest = [
        min((re.sub("[012]", "", each) for each in right[word]), key=partial(word_errors, hypothesis=guess))
        for word, guess in bare.items()
    ]
    scores = score(nearest, list(bare.values()))
    return 1 - scores.exact, scores.wer


def _by_length(models: Mapping[str, Path], right: Mapping[str, Sequence[str]], edges: Sequence[int]) -> None:
    groups = [[text for text in right if low <= len(text) < high] for low, high in pairwise(edges)]

    def rows() -> Iterator[list[str]]:
        yield ["Examples", *(str(len(group)) for group in groups), str(len(right))]
        for name, folder in models.items():
            model = TextModel(folder)
            exact = {text: model.guess(text)[0].text in answers for text, answers in right.items()}
            yield [
                name,
                *(f"{100 * sum(exact[text] for text in group) / len(group):.1f}" for group in [*groups, right]),
            ]

    spans = (f"{min(map(len, group))}-{max(map(len, group))}" for group in groups)
    print_table(["Exact %, by characters", *spans, "All"], rows())


def _by_beam_size(right: Mapping[str, Sequence[str]]) -> Iterator[list[object]]:
    model = TextModel(SHIPPED["pronunciation"])
    for search in map(Search, (1, 2, 4, 8)):
        summary = Summary.of("", search, (evaluate_text(model, word, said, search) for word, said in right.items()))
        errors = pronunciation_errors({case.source: case.hypothesis for case in summary.cases}, right)
        shares = (*errors, 1 - summary.scores.exact, summary.scores.wer)
        yield [
            search.beam_size,
            *(f"{100 * each:.2f}" for each in shares),
            *(summary.faults[each] for each in Fault),
        ]


def main(plain_dates: Annotated[Path, Option(help="A date model trained with --no-attention.")]) -> None:
    """Score the shipped text models on their held-out pairs.

    Example: python -m benchmarks.text_models --plain-dates runs/plain-dates
    """
    words = by_source(pronunciation_pairs(held_out=True))
    dates = by_source(islice(date_pairs(held_out=True), TEST_DATES))
    _by_length({"dates, attention": SHIPPED["dates"], "dates, none": plain_dates}, dates, (0, 20, 30, 40, 50, 99))
    _by_length({"pronunciation, attention": SHIPPED["pronunciation"]}, words, (0, 6, 8, 10, 12, 99))
    header = [
        "Beam",
        "Words wrong %",
        "Phonemes wrong %",
        "Words, with stress",
        "Phonemes, with stress",
        "Search's fault",
        "Model's fault",
    ]
    print_table(header, _by_beam_size(words))


if __name__ == "__main__":
    run_script(main)
