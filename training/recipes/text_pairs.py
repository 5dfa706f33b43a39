"""Write the training and test pairs of the two shipped text models: `python -m training.recipes.text_pairs DIR`."""

import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from asr.terminal import run_script
from training.data.date_pairs import date_pairs
from wakeword.phonetics.dictionary import dictionary

TEST_DATES = 5000
_TEST_WORD_ONE_IN = 20


def pronunciation_pairs(*, held_out: bool) -> Iterator[tuple[str, str]]:
    """Every pronunciation of each word. A word's plural and possessive fall on its side of the split."""
    for word, pronunciations in dictionary().items():
        stem = re.sub(r"[s']+$", "", word)
        if re.fullmatch(r"[a-z']+", word) and (zlib.crc32(stem.encode()) % _TEST_WORD_ONE_IN == 0) == held_out:
            yield from ((word, " ".join(said)) for said in pronunciations)


def main(out: Path) -> None:
    """Write pronunciation-train.tsv, pronunciation-test.tsv, dates-train.tsv and dates-test.tsv to OUT.

    Example: python -m training.recipes.text_pairs data/pairs
    """
    files: dict[str, Iterable[tuple[str, str]]] = {
        "pronunciation-train": pronunciation_pairs(held_out=False),
        "pronunciation-test": pronunciation_pairs(held_out=True),
        "dates-train": islice(date_pairs(held_out=False), 300_000),
        "dates-test": islice(date_pairs(held_out=True), TEST_DATES),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, pairs in files.items():
        (out / f"{name}.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in [("source", "target"), *pairs]))


if __name__ == "__main__":
    run_script(main)
