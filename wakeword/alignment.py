"""Finding where a phrase lies in the listener's recent output."""

from collections.abc import Sequence

import numpy as np

from asr.audio.pcm import Floats

# The listener reports a phoneme about this long after it begins, by when a last one has just ended.
LAG_STEPS = 4
# Each step that the phrase spans costs this much, so that it is not pieced together from other words.
_STEP_COST = 0.25
# One phoneme that the listener missed should not decide where the others are.
_FLOOR = -7.0


def locate(log_probs: Floats, phonemes: Sequence[int], last_steps: int) -> tuple[int, int]:
    """The steps of the first and last phoneme in (steps, classes), the last being among the `last_steps`."""
    rows = np.maximum(log_probs[:, phonemes].T, _FLOOR)
    steps = np.arange(len(log_probs))
    best, first = rows[0] + _STEP_COST * steps, steps
    for row in rows[1:]:
        leading = np.maximum.accumulate(best)
        leader = np.maximum.accumulate(np.where(best == leading, steps, 0))
        best, first = np.r_[-np.inf, leading[:-1]] + row, np.r_[0, first[leader[:-1]]]
    best = best - _STEP_COST * steps
    last = len(best) - last_steps + int(best[-last_steps:].argmax())
    return int(first[last]), last
