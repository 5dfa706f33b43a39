"""Evaluating a text-to-text model on pairs."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from asr.evaluation.cases import END_LABEL, AttentionMap, Case, Verdict
from asr.metrics import word_errors
from asr.search import Search, force
from asr.text.model import TextModel


def by_source(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """A source that is listed twice has two right answers."""
    targets: dict[str, list[str]] = {}
    for source, target in pairs:
        targets.setdefault(source, []).append(" ".join(target.split()))
    return targets


def evaluate_text(model: TextModel, source: str, references: Sequence[str], search: Search) -> Case:
    decoder, alphabets = model.decoder(source), model.description
    best = search.run(decoder)[0]
    hypothesis = alphabets.target.decode(best.tokens)
    reference = min(references, key=lambda each: word_errors(each, hypothesis))
    if reference == hypothesis:
        return Case(source, reference, hypothesis, (reference, hypothesis))
    reference_score = max(search.score(force(decoder, alphabets.target.encode(each))) for each in references)
    verdict = Verdict(
        reference_score if math.isfinite(reference_score) else None, search.score(force(decoder, best.tokens))
    )
    rows = [*(alphabets.target.symbols[token] for token in best.tokens), END_LABEL][: len(best.attention)]
    attention = AttentionMap(
        np.stack(best.attention), rows, [*alphabets.source.unit.cut(alphabets.source.familiar(source)), END_LABEL]
    )
    return Case(source, reference, hypothesis, (reference, hypothesis), verdict, attention=(attention,))
