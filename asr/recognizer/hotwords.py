"""Favouring listed names: a bonus for each token of one, which is taken back if the name is not finished."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from asr.search import Decoder, Indices, Step, Vocabulary

# In nats. Beginning a name earns less than going on with it, since many common words begin alike.
_OPENING_BONUS = 2.0
_BONUS = 4.0


@dataclass
class _Node:
    """A place in the tree of names."""

    children: dict[int, "_Node"] = field(default_factory=dict)
    bonus: float = 0.0  # for the token that leads here
    owed: float = 0.0  # what is taken back from a hypothesis that leaves the tree here


class Favouring:
    """An `asr.search.Decoder` that leans another towards some names."""

    def __init__(self, decoder: Decoder, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        self._decoder, self._root = decoder, _tree(vocabulary, tuple(names))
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
            bonuses = {token: child.bonus for token, child in self._root.children.items()}
            bonuses |= {token: child.bonus + node.owed for token, child in node.children.items()}
            row -= node.owed
            row[list(bonuses)] += list(bonuses.values())
        return Step(favoured, step.attention)


@lru_cache(maxsize=4)
def _tree(vocabulary: Vocabulary, names: Iterable[str]) -> _Node:
    root, ends = _Node(), []
    for name in names:
        node = root
        for token in vocabulary.encode(name):
            bonus = _OPENING_BONUS if node is root else _BONUS
            node = node.children.setdefault(token, _Node(bonus=bonus, owed=node.owed + bonus))
        ends.append(node)
    for node in ends:
        node.owed = 0.0
    return root
