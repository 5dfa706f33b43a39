"""Setting a word's gate from how ordinary speech stirs its GRU, which differs widely from word to word.

What ships is no recording, but the listener's output for some minutes of many people's speech.
"""

from pathlib import Path

import numpy as np

from asr.audio.pcm import STEP_S, Floats
from asr.runtime import Graph

SAMPLE = Path(__file__).with_name("models") / "sample.npz"
SAMPLE_GRAPH = SAMPLE.with_suffix(".onnx")
FEATURE_UNIT = 0.2

_WAKINGS_PER_HOUR = 150
_RUN_STEPS = 32


def gate_for(filters: Floats) -> float:
    """The logit that dense speech reaches `_WAKINGS_PER_HOUR` times."""
    with np.load(SAMPLE) as stored:
        graph, sample = Graph(SAMPLE_GRAPH), stored["features"]
    # A row at a time, which takes less memory than listening does.
    logits = np.concatenate([graph.run({"features": row[None], "filters": filters})["logits"] for row in sample])
    peaks = np.sort(logits.reshape(-1, _RUN_STEPS).max(axis=1))[::-1]
    rank = round(_WAKINGS_PER_HOUR * logits.size * STEP_S / 3600)
    return round(float(peaks[rank // 2 : rank + rank // 2].mean()), 2)
