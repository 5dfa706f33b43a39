"""The first stage on one stream: the listener, and the word GRU for every word at once."""

from typing import NamedTuple

import numpy as np

from asr.audio.pcm import STEP_SAMPLES, Floats, Samples
from asr.runtime import NEXT, Graph

BLOCK_STEPS = 4
BLOCK_SAMPLES = BLOCK_STEPS * STEP_SAMPLES
# A call costs far more than a step does, so the graph takes two blocks at a time.
CALL_SAMPLES = 2 * BLOCK_SAMPLES
WARM_UP_SAMPLES = 3 * CALL_SAMPLES


class Heard(NamedTuple):
    phonemes: Floats  # (steps, classes) log-probabilities
    logits: Floats  # (words, steps)


class Listener:
    """`filters`, (words, inputs, filters), says which words it listens for."""

    def __init__(self, graph: Graph, filters: Floats) -> None:
        self._graph = graph
        self._inputs = {
            name: np.zeros([size if isinstance(size, int) else len(filters) for size in shape], np.float32)
            for name, shape in graph.inputs.items()
        } | {"filters": filters}
        # Not a `GraphStream`: an eager call must leave the state as it was.
        self._carried = [(name, NEXT + name) for name in graph.inputs if NEXT + name in graph.outputs]
        self._pair = self._inputs["samples"].reshape(2, BLOCK_SAMPLES)
        self._holding, self._told_steps = False, 0
        # The GRU distrusts its first moments, and a stream may begin with the word, so it first hears silence.
        for _ in range(WARM_UP_SAMPLES // CALL_SAMPLES):
            self._advance()

    def hear(self, block: Samples, *, eager: bool = False) -> Heard | None:
        """The steps not yet reported. The first block of a pair waits for the second, unless the caller is `eager`.

        The networks are causal, so an eager call can fill up the pair with anything and forget that it was made.
        """
        self._holding = not self._holding
        if self._holding:
            self._pair[:], self._told_steps = block, BLOCK_STEPS * eager
            return self._steps(self._graph.run(self._inputs), slice(BLOCK_STEPS)) if eager else None
        self._pair[1] = block
        return self._steps(self._advance(), slice(self._told_steps, None))

    def _advance(self) -> dict[str, Floats]:
        outputs = self._graph.run(self._inputs)
        for name, successor in self._carried:
            self._inputs[name] = outputs[successor]
        return outputs

    @staticmethod
    def _steps(outputs: dict[str, Floats], steps: slice) -> Heard:
        return Heard(outputs["phonemes"][0, steps], outputs["logits"][:, steps])
