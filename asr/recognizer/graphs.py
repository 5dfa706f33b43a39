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
from asr.recognizer.merging import Merge
from asr.recognizer.padding import PaddedClip
from asr.runtime import NEXT, Graph, Hardware, Tensor
from asr.search import Indices

UPPER_ENCODER = "upper-encoder.onnx"
NO_TRAIL: Indices = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Encoded:
    states: Floats  # (1, positions, width)
    bias: Floats  # (windows, positions): what each window may attend to
    norms: Floats  # (1, positions); a sink's is many times the rest
    owners: Indices  # for each position of the clip, its place in these
    remember: Graph

    @cached_property
    def memory(self) -> dict[str, Tensor]:
        """Each decoder layer's keys and values for the audio. The CTC head alone does not need them."""
        return self.remember.run_resident({"states": self.states})[1]

    @cached_property
    def shares(self) -> Floats:
        """Each position's part of the attention that is paid to its owner."""
        return (1 / np.bincount(self.owners))[self.owners].astype(np.float32)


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
    homes = np.repeat(np.arange(len(windows)), [each.bias.size for each in windows])
    states, bias, norms = (
        np.concatenate([getattr(each, name) for each in windows], axis=1) for name in ("states", "bias", "norms")
    )
    blinkered = np.where(homes == np.arange(len(windows))[:, None], bias, -np.inf)
    return Encoded(states, blinkered, norms, np.arange(len(homes)), windows[0].remember)


class WhisperGraphs:
    def __init__(self, folder: Path, alignment_heads: Sequence[int], hardware: Hardware) -> None:
        self._encoder, self._memory, self._decoder = (
            Graph(folder / f"{name}.onnx", hardware) for name in ("encoder", "memory", "decoder")
        )
        self._upper = Graph(folder / UPPER_ENCODER, hardware) if (folder / UPPER_ENCODER).exists() else None
        self._heads = np.array(alignment_heads, np.int64)
        # One unused entry, since not every device gathers from an empty tensor.
        self._no_cache = {
            name: np.zeros([size if isinstance(size, int) else 1 for size in shape], self._decoder.types[name])
            for name, shape in self._decoder.inputs.items()
            if NEXT + name in self._decoder.outputs
        }

    def encode(self, clip: PaddedClip, pairs: int = 0, merges: int = 0) -> Encoded:
        """Graphs whose encoder comes in two make `merges` of the clip's first `pairs` of positions."""
        outputs, bias, owners = self._encoder.run(clip._asdict()), clip.bias, np.arange(len(clip.bias))
        if self._upper:
            states, bias, owners = Merge.of(outputs["states"], bias, pairs, merges)
            outputs = self._upper.run({"merged": states, "bias": bias})
        return Encoded(outputs["states"], bias[None], outputs["norms"], owners, self._memory)

    def decode(
        self,
        audio: Encoded,
        branches: Sequence[Branch],
        cache: Mapping[str, Tensor] | None = None,
        scored: Sequence[int] | None = None,
    ) -> Decoded:
        """Predict what follows each of the branches' tokens, or only those at `scored`."""
        kept = np.bincount(np.concatenate([[0], *(branch.trail for branch in branches)])).nonzero()[0]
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
        return Decoded(read["log_probs"], read["attention"][:, audio.owners] * audio.shares, cache, trails)
