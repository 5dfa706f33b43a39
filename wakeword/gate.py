"""Setting a word's gate from how ordinary speech stirs its GRU, which differs widely from word to word.

What ships is no recording, but the listener's output for some minutes of many people's speech.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import STEP_S, Floats
from asr.runtime import Graph

SAMPLE = Path(__file__).with_name("models") / "sample.npz"
SAMPLE_GRAPH = SAMPLE.with_suffix(".onnx")
FEATURE_UNIT = 0.2

_WAKINGS_PER_HOUR = 150
_RUN_STEPS = 32
_ROWS_PER_CALL = 4  # More would be no faster, and would take more memory than listening does.


def gate_for(filters: Floats) -> float:
    """The logit that dense speech reaches `_WAKINGS_PER_HOUR` times."""
    graph, sample = _sample()
    calls = (sample[at : at + _ROWS_PER_CALL] for at in range(0, len(sample), _ROWS_PER_CALL))
    logits = np.concatenate([graph.run({"features": each, "filters": filters})["logits"] for each in calls])
    peaks = np.sort(logits.reshape(-1, _RUN_STEPS).max(axis=1))[::-1]
    rank = round(_WAKINGS_PER_HOUR * logits.size * STEP_S / 3600)
    return round(float(peaks[rank // 2 : rank + rank // 2].mean()), 2)


@cache
def _sample() -> tuple[Graph, NDArray[np.int8]]:
    with np.load(SAMPLE) as stored:
        return Graph(SAMPLE_GRAPH), stored["features"]
