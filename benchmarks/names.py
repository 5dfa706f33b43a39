"""Finding the rare names in a corpus whose text has no capitals, and counting the errors on them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import jiwer

from asr.metrics import normalise
from asr.recognizer.tokens import Tokens


class Errors(NamedTuple):
    on_names: int
    names: int
    elsewhere: int  # a name written where it was not said counts here
    others: int


def rare_names(texts: Sequence[str], common: Collection[str], tokens: Tokens) -> list[str]:
    """Words that a spelling dictionary lacks in lower case, and that the model has no single token for."""
    words = {word for text in texts for word in re.findall(r"(?<![\w'])[a-z]{4,}(?![\w'])", text.lower())}
    return sorted(
        word.title()
        for word in words
        if word not in common and len(tokens.encode(word.title())) > 1 and normalise(word, "en") == word
    )


def count_errors(references: Sequence[str], hypotheses: Sequence[str], names: Collection[str]) -> Errors:
    listed, wrong, said = {name.lower() for name in names}, Counter[bool](), Counter[bool]()
    wanted, written = ([normalise(text, "en") for text in side] for side in (references, hypotheses))
    compared = jiwer.process_words(wanted, written)
    for words, chunks in zip(compared.references, compared.alignments, strict=True):
        said.update(word in listed for word in words)
        for chunk in chunks:
            if chunk.type == "insert":
                wrong[False] += chunk.hyp_end_idx - chunk.hyp_start_idx
            elif chunk.type != "equal":
                wrong.update(word in listed for word in words[chunk.ref_start_idx : chunk.ref_end_idx])
    return Errors(wrong[True], said[True], wrong[False], said[False])
