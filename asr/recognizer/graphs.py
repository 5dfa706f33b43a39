"""Calling the encoder and decoder graphs, and carrying the KV cache between calls.

The decoder's cache is one list of tokens, which all hypotheses share: each sees only its own *trail* through it.
So a beam copies no history, a rejected draft is undone by leaving it off the trail, and several windows can
be decoded in one call.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import Floats
from asr.recognizer.padding import PaddedClip
from asr.runtime import NEXT, Graph, Hardware, Tensor
from asr.search import Indices

NO_TRAIL: Indices = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Encoded:
    states: Floats  # (1, positions, width)
    bias: Floats  # (windows, positions): what each window may attend to
    norms: Floats  # (1, positions); a sink's is many times the rest
    remember: Graph

    @cached_property
    def memory(self) -> dict[str, Tensor]:
        """Each decoder layer's keys and values for the audio. The CTC head alone does not need them."""
        return self.remember.run_resident({"states": self.states})[1]


class Branch(NamedTuple):
    """Tokens that continue one hypothesis."""

    tokens: Sequence[int]
    trail: Indices = NO_TRAIL  # the places in the cache of the tokens before them
    window: int = 0


class Decoded(NamedTuple):
    log_probs: Floats  # (scored, vocabulary)
    attention: Floats  # (scored, positions): the mean of the heads that follow the speech
    cache: Mapping[str, Tensor]
    trails: list[Indices]  # through the new cache, to each branch's last token


def side_by_side(windows: Sequence[Encoded]) -> Encoded:
    """Several windows as one, each blind to the others."""
    owners = np.repeat(np.arange(len(windows)), [each.bias.size for each in windows])
    states, bias, norms = (
        np.concatenate([getattr(each, name) for each in windows], axis=1) for name in ("states", "bias", "norms")
    )
    return Encoded(
        states, np.where(owners == np.arange(len(windows))[:, None], bias, -np.inf), norms, windows[0].remember
    )


class WhisperGraphs:
    def __init__(self, folder: Path, alignment_heads: Sequence[int], hardware: Hardware) -> None:
        self._encoder, self._memory, self._decoder = (
            Graph(folder / f"{name}.onnx", hardware) for name in ("encoder", "memory", "decoder")
        )
        self._heads = np.array(alignment_heads, np.int64)
        # One unused entry, since not every device gathers from an empty tensor.
        self._no_cache = {
            name: np.zeros([size if isinstance(size, int) else 1 for size in shape], self._decoder.types[name])
            for name, shape in self._decoder.inputs.items()
            if NEXT + name in self._decoder.outputs
        }

    def encode(self, clip: PaddedClip) -> Encoded:
        outputs = self._encoder.run(clip._asdict())
        return Encoded(outputs["states"], clip.bias[None], outputs["norms"], self._memory)

    def decode(
        self,
        audio: Encoded,
        branches: Sequence[Branch],
        cache: Mapping[str, Tensor] | None = None,
        scored: Sequence[int] | None = None,
    ) -> Decoded:
        """Predict what follows each of the branches' tokens, or only those at `scored`."""
        kept = np.unique(np.concatenate([[0], *(branch.trail for branch in branches)]))
        tokens = np.concatenate([branch.tokens for branch in branches], dtype=np.int64)
        order, windows = np.empty_like(tokens), np.empty_like(tokens)
        visible = np.full((len(tokens), len(kept) + len(tokens)), -np.inf, np.float32)
        trails, row = [], 0
        for branch in branches:
            new = len(kept) + row + np.arange(len(branch.tokens))
            trails.append(np.concatenate([kept.searchsorted(branch.trail), new]))
            for place in range(len(branch.trail), len(trails[-1])):
                order[row], windows[row], visible[row, trails[-1][: place + 1]] = place, branch.window, 0
                row += 1
        inputs = {
            "tokens": tokens,
            "order": order,
            "visible": visible,
            "kept": kept,
            "scored": np.array(range(row) if scored is None else scored, np.int64),
            "heads": self._heads,
            "bias": audio.bias[windows],
        }
        read, resident = self._decoder.run_resident(
            {**inputs, **audio.memory, **(cache or self._no_cache)}, fetch=("log_probs", "attention")
        )
        cache = {name: resident[NEXT + name] for name in self._no_cache}
        return Decoded(read["log_probs"], read["attention"], cache, trails)
