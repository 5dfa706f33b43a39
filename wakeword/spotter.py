"""Both stages on one stream: each word's GRU raises candidates, and the verifier scores them."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asr.audio.pcm import STEP_S, STEP_SAMPLES, Floats, Samples
from asr.runtime import GraphStream
from wakeword.alignment import locate
from wakeword.phonetics.phonemes import to_classes
from wakeword.verifier import load_verifier
from wakeword.word import BLOCK_STEPS, TrainedWord

_MEMORY_BLOCKS = 50
# The GRU may fire just before the word ends, and the verifier must hear that it does end.
_WAIT_BLOCKS = 2
_RETRY_BLOCKS = 3
# The last phoneme is looked for this far back.
_END_STEPS = 20
# The listener reports a phoneme about this long after it begins, by when a last one has just ended.
_LAG_STEPS = 4
_LEAD_IN_STEPS = 4
# These give a stored threshold its meaning, so a change to them needs a new word format.
_GRU_WEIGHT, _MAX_LOGIT, _BIAS = 0.75, 6.0, 2.5


@dataclass(frozen=True)
class Detection:
    """Times are seconds of the stream."""

    word: str
    start: float
    end: float
    time: float  # when it fired
    score: float  # from 0 to 1


class _Watch:
    """One word's state in one stream."""

    def __init__(self, word: TrainedWord, *, runs_listener: bool) -> None:
        self.card = word.card
        self.runs_listener = runs_listener
        self.stream = GraphStream(word.graph if runs_listener else word.head)
        self.verifier = load_verifier(word.card.verifier)
        self.logits: deque[float] = deque(maxlen=_RETRY_BLOCKS)
        self.due_block: int | None = None
        self.resting_until_block = 0

    def is_due(self, block: int, logits: Floats) -> bool:
        """Note a block's logits, and say whether to verify now."""
        self.logits.append(max(logits.tolist()))
        if self.due_block is None and self.logits[-1] > self.card.gate and block >= self.resting_until_block:
            self.due_block = block + _WAIT_BLOCKS
        if due := self.due_block == block:
            self.due_block = None
        return due


class Spotter:
    """Gives every candidate, whatever its score, so that thresholds can be set and swept."""

    def __init__(self, words: Sequence[TrainedWord]) -> None:
        listeners = [word.card.listener for word in words]
        self._watches = [
            _Watch(word, runs_listener=word.card.listener not in listeners[:index]) for index, word in enumerate(words)
        ]
        self._audio: deque[Samples] = deque(maxlen=_MEMORY_BLOCKS)
        self._phonemes: dict[str, deque[Floats]] = {name: deque(maxlen=_MEMORY_BLOCKS) for name in listeners}
        self._blocks = 0

    def hear(self, block: Samples) -> list[Detection]:
        self._audio.append(block)
        self._blocks += 1
        heard, candidates = {}, []
        for watch in self._watches:
            listener = watch.card.listener
            if watch.runs_listener:
                outputs = heard[listener] = watch.stream.step(samples=block[None])
                self._phonemes[listener].append(outputs["phonemes"][0])
            else:
                outputs = watch.stream.step(features=heard[listener]["features"])
            if watch.is_due(self._blocks, outputs["logits"][0]):
                candidates.append(self._verify(watch))
        return candidates

    def rest(self, word: str, seconds: float) -> None:
        """Raise no candidates for a word for a while."""
        for watch in self._watches:
            if watch.card.phrase.text == word:
                watch.resting_until_block = self._blocks + round(seconds / STEP_S / BLOCK_STEPS)

    def _verify(self, watch: _Watch) -> Detection:
        phonemes = np.concatenate(self._phonemes[watch.card.listener])
        first, last = locate(phonemes, to_classes(watch.card.phrase.phonemes), min(_END_STEPS, len(phonemes)))
        start, end = max(first - _LAG_STEPS, 0), last + 1
        clip = np.concatenate(self._audio)[max(start - _LEAD_IN_STEPS, 0) * STEP_SAMPLES :]
        score = _fuse(max(watch.logits), watch.verifier.evidence(clip, watch.card.spellings))
        before = self._blocks * BLOCK_STEPS - len(phonemes)
        times_s = (round((before + step) * STEP_S, 2) for step in (start, end, len(phonemes)))
        return Detection(watch.card.phrase.text, next(times_s), next(times_s), next(times_s), score)


def _fuse(logit: float, verified: float) -> float:
    """The two stages' evidence as one score. The GRU's say is capped, so that it cannot overrule the verifier."""
    evidence = _GRU_WEIGHT * min(logit, _MAX_LOGIT) + verified + _BIAS
    return round(0.5 + 0.5 * math.tanh(evidence / 2), 4)
