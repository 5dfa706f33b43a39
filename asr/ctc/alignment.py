"""Forced alignment: where in a clip each word of a text is spelt, and how well."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import Floats
from asr.ctc.alphabet import BLANK, SPACE, WILDCARD, spoken_labels
from asr.ctc.prefixes import with_wildcard

# A letter that the head did not hear, or one that the text lacks, should not move its neighbours.
_FLOOR = -6.0


class Span(NamedTuple):
    """A word's positions: of the space before it, of its first letter, and just after its last."""

    space: int
    first: int
    end: int
    labels: int
    misfit: float  # what its letters, and whatever is heard up to the next word, cost beside the best path


def align(letters: Floats, words: Sequence[str]) -> list[Span] | None:
    """None if the text has more letters than the clip has positions."""
    spellings = [[SPACE, *(spoken_labels(word.strip()) or [WILDCARD])] for word in words]
    labels = [label for spelling in spellings for label in spelling]
    if not 0 < len(labels) <= len(letters):
        return None
    # Each label has one position of its own, and may linger, or give way to blanks, until the next label's.
    own = with_wildcard(letters - letters.max(axis=1, keepdims=True), _FLOOR)
    lingering = np.maximum(own, own[BLANK]).cumsum(axis=1)
    entering = own - lingering
    # best[t]: the score of the labels so far, over the positions before t.
    best = np.concatenate([[0.0], lingering[BLANK]])
    openings = np.empty((len(labels), len(letters)))
    for opening, label in zip(openings, labels, strict=True):
        np.add(best[:-1], entering[label], out=opening)
        best[0], best[1:] = -np.inf, lingering[label] + np.maximum.accumulate(opening)
    places = [len(letters)]
    for opening in openings[::-1]:
        places.append(int(opening[: places[-1]].argmax()))
    edges = np.array(places[::-1])
    costs = -entering[labels, edges[:-1]] - lingering[labels, edges[1:] - 1]
    spans = []
    for start, end in pairwise(np.cumsum([0, *map(len, spellings)]).tolist()):
        last, following = edges[end - 1 : end + 1].tolist()
        heard = np.flatnonzero(own[labels[end - 1], last:following] > own[BLANK, last:following])
        after = last + 1 + (int(heard[-1]) if labels[end - 1] == WILDCARD and len(heard) else 0)
        spans.append(Span(int(edges[start]), int(edges[start + 1]), after, end - start, float(costs[start:end].sum())))
    return spans
