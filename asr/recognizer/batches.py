"""Decoding many windows in step, which is how a GPU is kept busy.

What comes of it is only a draft for each window. The usual search then checks that in one pass, so the guards
and options work on a GPU just as they do on a CPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from asr.recognizer.graphs import Branch, side_by_side
from asr.recognizer.model import Model, Window


@dataclass(frozen=True)
class KnownDraft:
    """A `Draft` of a whole text, offered for as long as the decoder keeps to it."""

    tokens: tuple[int, ...]

    def __call__(self, written: Sequence[int]) -> Sequence[int]:
        return self.tokens[len(written) :] if self.tokens[: len(written)] == tuple(written) else ()


def draft_together(model: Model, windows: Sequence[Window], prompt: Sequence[int]) -> list[KnownDraft]:
    """Each window's greedy text, in as many passes as the longest needs."""
    audio, cache = side_by_side([window.encoded for window in windows]), None
    texts: list[list[int]] = [[] for _ in windows]
    live = [Branch(prompt, window=index) for index in range(len(windows))]
    while live:
        count = len(live[0].tokens)
        decoded = model.graphs.decode(audio, live, cache, scored=range(count - 1, count * len(live), count))
        chosen = model.tokens.only_text(decoded.log_probs).argmax(axis=1).tolist()
        steps = zip((branch.window for branch in live), chosen, decoded.trails, strict=True)
        live, cache = [], decoded.cache
        for index, token, trail in steps:
            if token != model.tokens.end and len(texts[index]) < model.max_tokens(windows[index], prompt) - 1:
                texts[index].append(token)
                live.append(Branch([token], trail, index))
    return [KnownDraft(tuple(text)) for text in texts]
