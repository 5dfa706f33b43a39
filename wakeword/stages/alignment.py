"""Finding where a phrase lies in a run of phoneme probabilities, and how well it fits there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import Floats
from wakeword.phonetics.phonemes import BLANK

# The listener reports a phoneme about this long after it begins, by when a last one has just ended.
LAG_STEPS = 4
# One phoneme that was missed, or one that was added, should not decide where the others are.
_MISSED_NATS = -7.0
_ADDED_NATS = -3.5
# Each second that the phrase spans costs this much, so that it is not pieced together from other words.
_NATS_PER_S = 1.0


class Fit(NamedTuple):
    first: int  # the steps of the first and last phonemes
    last: int
    nats: float  # the path's log-probability, over that of the best path of any phonemes


def locate(log_probs: Floats, step_s: float, phonemes: Sequence[int], last_steps: int) -> Fit:
    """The best path through (steps, classes) whose last phoneme is among the `last_steps`."""
    relative = (log_probs - log_probs.max(axis=1, keepdims=True)).T
    says = np.maximum(relative[phonemes], _MISSED_NATS)
    stays = np.cumsum(np.maximum(np.maximum(says, relative[BLANK]), _ADDED_NATS) - _NATS_PER_S * step_s, axis=1)
    steps = np.arange(len(log_probs))
    best, first = says[0], steps
    for stayed, said in zip(stays, says[1:], strict=False):
        entered = best - stayed
        leading = np.maximum.accumulate(entered)
        leaders = np.maximum.accumulate(np.where(entered == leading, steps, 0))
        best, first = said.copy(), first[np.roll(leaders, 1)]
        best[1:] += (leading + stayed)[:-1]
        best[0] = len(phonemes) * _MISSED_NATS
    ending = max(len(best) - last_steps, 0)
    last = ending + int(best[ending:].argmax())
    return Fit(min(int(first[last]), last), last, float(best[last]))
