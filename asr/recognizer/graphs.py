"""Calling the encoder and decoder graphs, and carrying the KV cache between calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import Floats
from asr.recognizer.padding import PaddedClip
from asr.runtime import NEXT, Graph, Hardware
from asr.search import Indices


@dataclass(frozen=True)
class Encoded:
    states: Floats  # (1, positions, width)
    bias: Floats  # (positions,)
    norms: Floats  # (1, positions); a sink's is many times the rest
    remember: Graph

    @cached_property
    def memory(self) -> dict[str, Floats]:
        """Each decoder layer's keys and values for the audio. The CTC head alone does not need them."""
        return self.remember.run({"states": self.states}) | {"bias": self.bias}


class Decoded(NamedTuple):
    log_probs: Floats  # (hypotheses, scored, vocabulary)
    attention: Floats  # (hypotheses, scored, positions): the mean of the heads that follow the speech
    past: dict[str, Floats]


class WhisperGraphs:
    def __init__(self, folder: Path, alignment_heads: Sequence[int], hardware: Hardware) -> None:
        self._encoder = Graph(folder / "encoder.onnx", hardware)
        self._memory = Graph(folder / "memory.onnx", hardware)
        self._decoder = Graph(folder / "decoder.onnx", hardware)
        self._heads = np.array(alignment_heads, np.int64)
        self._empty_past_shapes = {
            name: [size if isinstance(size, int) else 0 for size in shape[1:]]
            for name, shape in self._decoder.inputs.items()
            if NEXT + name in self._decoder.outputs
        }

    def encode(self, clip: PaddedClip) -> Encoded:
        outputs = self._encoder.run(clip._asdict())
        return Encoded(outputs["states"], clip.bias, outputs["norms"], self._memory)

    def decode(
        self, audio: Encoded, tokens: Indices, scored: Sequence[int], past: dict[str, Floats] | None = None
    ) -> Decoded:
        """Continue `past` with (hypotheses, count) tokens, and predict what follows those at `scored`."""
        if past is None:
            shapes = self._empty_past_shapes.items()
            past = {name: np.zeros((len(tokens), *shape), np.float32) for name, shape in shapes}
        inputs = {"tokens": tokens, "scored": np.array(scored, np.int64), "heads": self._heads}
        outputs = self._decoder.run({**inputs, **audio.memory, **past})
        return Decoded(outputs["log_probs"], outputs["attention"], {name: outputs[NEXT + name] for name in past})
