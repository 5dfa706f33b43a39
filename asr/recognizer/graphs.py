"""Calling the encoder and decoder graphs, and carrying the KV cache between calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import Floats
from asr.recognizer.padding import PaddedClip
from asr.runtime import NEXT, Graph, Hardware
from asr.search import Indices


class Encoded(NamedTuple):
    memory: dict[str, Floats]  # each decoder layer's keys and values for the audio, and their bias
    norms: Floats  # (1, positions); a sink's is many times the rest


class Decoded(NamedTuple):
    log_probs: Floats  # (hypotheses, scored, vocabulary)
    attention: Floats  # (hypotheses, scored, positions): the mean of the heads that follow the speech
    past: dict[str, Floats]


class WhisperGraphs:
    def __init__(self, folder: Path, alignment_heads: Sequence[int], hardware: Hardware) -> None:
        self._encoder = Graph(folder / "encoder.onnx", hardware)
        self._decoder = Graph(folder / "decoder.onnx", hardware)
        self._heads = np.array(alignment_heads, np.int64)
        self._empty_past_shapes = {
            name: [size if isinstance(size, int) else 0 for size in shape[1:]]
            for name, shape in self._decoder.inputs.items()
            if NEXT + name in self._decoder.outputs
        }

    def encode(self, clip: PaddedClip) -> Encoded:
        memory = self._encoder.run(clip._asdict())
        norms = memory.pop("norms")
        return Encoded(memory | {"bias": clip.bias}, norms)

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
