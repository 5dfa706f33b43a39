"""Favouring listed names.

The decoder is prompted with the likeliest of them, which does most of the work. The search also gives a bonus
for going on with a name, and takes it back if the name is not finished.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from asr.search import Decoder, Indices, Step, Vocabulary

PROMPTED_NAMES = 6
# In nats. Beginning a name earns nothing, or a greedy search would write it in place of words that begin alike.
_BONUS = 3.0
# Half of its letters can be found in almost any sentence.
_FURTHEST = 0.45


@dataclass
class _Node:
    """A place in the tree of names."""

    children: dict[int, "_Node"] = field(default_factory=dict)
    owed: float = 0.0  # what is taken back from a hypothesis that leaves the tree here


class Favouring:
    """An `asr.search.Decoder` that leans another towards some names."""

    def __init__(self, decoder: Decoder, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        self._decoder, self._root = decoder, _tree(vocabulary, names)
        self.end, self.max_tokens = decoder.end, decoder.max_tokens

    def start(self) -> Step:
        return self._favour(self._decoder.start(), [self._root])

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        root, moves = self._root, zip(parents.tolist(), tokens.tolist(), strict=True)
        nodes = [self._nodes[parent].children.get(token) or root.children.get(token, root) for parent, token in moves]
        return self._favour(self._decoder.advance(parents, tokens), nodes)

    def _favour(self, step: Step, nodes: list[_Node]) -> Step:
        self._nodes = nodes
        favoured = step.log_probs.copy()
        for row, node in zip(favoured, nodes, strict=True):
            if node is not self._root:
                row -= node.owed
                row[list(node.children)] += node.owed + _BONUS
        return Step(favoured, step.attention)


def _tree(vocabulary: Vocabulary, names: Iterable[str]) -> _Node:
    root, ends = _Node(), []
    for name in names:
        node = root
        for token in vocabulary.encode(name):
            node = node.children.setdefault(token, _Node(owed=0.0 if node is root else node.owed + _BONUS))
        ends.append(node)
    for node in ends:
        node.owed = 0.0
    return root


def likeliest(names: Sequence[str], heard: str) -> list[str]:
    """The few names that are spelt most like some part of what was heard, the likeliest last.

    A long list would not fit in the decoder's prompt, and every name there is one that it may write by mistake.
    """
    text = _codes(heard)
    distances = [_distance(_codes(name), text) for name in names]
    nearest = np.argsort(distances, kind="stable")[:PROMPTED_NAMES]
    return [names[index] for index in nearest[::-1] if distances[index] <= _FURTHEST]


def _codes(text: str) -> Indices:
    return np.array([ord(each) for each in unicodedata.normalize("NFKD", text.lower()) if each.isalnum()], np.int64)


def _distance(name: Indices, text: Indices) -> float:
    """The least edit distance from the name to any part of the text, as a share of the name's length."""
    places = np.arange(len(text) + 1)
    row = np.zeros_like(places)
    for mismatches in name[:, None] != text:
        row = np.minimum.accumulate(np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + mismatches)) - places)
        row += places
    return float(row.min() / max(len(name), 1))
