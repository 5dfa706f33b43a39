"""Deciding when, in one stream, a word's GRU is excited enough to be judged."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from asr.audio.pcm import STEP_S, STEP_SAMPLES, Floats, Samples
from wakeword.stages.judge import SECOND_LOOK, Candidate, Judge, Moment, Stage
from wakeword.words.listener import BLOCK_STEPS, Listener
from wakeword.words.word import Word

_MEMORY_BLOCKS = 24
# The later stages must hear that the word does end, so they wait this long after the GRU's last sharp rise.
_WAIT_STEPS = 4
_RISE = 1.5
# Each refusal raises the gate a little for a while, so that a sound that just reaches it is not verified for ever.
_WARINESS_PER_REFUSAL, _MAX_WARINESS, _CALMING_PER_S = 0.5, 5.0, 0.1


class _Watch:
    """One word's state in one stream."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.floor = judge.gate - SECOND_LOOK
        self.due_step: int | None = None
        self.resting_until_step = 0
        self._peak = self._risen_to = -math.inf
        self._wariness, self._wary_since_s = 0.0, 0.0

    def note(self, logits: Sequence[float], last_step: int) -> None:
        for step, logit in enumerate(logits, start=last_step - len(logits) + 1):
            if step < self.resting_until_step or (logit < self.floor and self.due_step is None):
                self._peak = self._risen_to = -math.inf
            elif logit >= self.floor:
                self._peak = max(self._peak, logit)
                if logit > self._risen_to + _RISE or self._risen_to < self.judge.gate <= logit:
                    self._risen_to, self.due_step = logit, step + _WAIT_STEPS

    @property
    def is_excited(self) -> bool:
        return self._peak > -math.inf

    def settle(self, moment: Moment) -> Candidate:
        wariness = max(self._wariness - _CALMING_PER_S * (moment.time_s - self._wary_since_s), 0)
        candidate = self.judge(moment, self._peak, wariness)
        if candidate.dropped_by in (Stage.SOUNDS, Stage.TEXT):
            self._wariness, self._wary_since_s = min(wariness + _WARINESS_PER_REFUSAL, _MAX_WARINESS), moment.time_s
        self.due_step = None
        return candidate


class _Ear:
    """One listener, and the words that were trained on it."""

    def __init__(self, words: Sequence[Word], watches: Sequence[_Watch]) -> None:
        self.watches = watches
        self._listener = Listener(words[0].graph, np.stack([word.card.filters for word in words]))
        self._floor = min(watch.floor for watch in watches)
        self._phonemes: deque[Floats] = deque(maxlen=_MEMORY_BLOCKS)
        self._excited = False

    def hear(self, block: Samples, step: int) -> list[_Watch]:
        """The words that are due to be judged."""
        heard = self._listener.hear(block, eager=self._excited)
        if heard is None:
            return []
        self._phonemes.append(heard.phonemes)
        if not self._excited and heard.logits.max() < self._floor:
            return []
        for watch, logits in zip(self.watches, heard.logits.tolist(), strict=True):
            watch.note(logits, step)
        self._excited = any(watch.is_excited for watch in self.watches)
        return [watch for watch in self.watches if watch.due_step is not None and watch.due_step <= step]

    def moment(self, audio: Samples, time_s: float) -> Moment:
        return Moment(audio, np.concatenate(self._phonemes)[-len(audio) // STEP_SAMPLES :], time_s)


class Spotter:
    """Gives every candidate. Those that score under `least_score` come marked with the stage that dropped them."""

    def __init__(self, words: Sequence[Word], least_score: float, *, verify: bool, start_s: float = 0) -> None:
        self._watches = {word.name: _Watch(Judge(word.card, least_score, verify=verify)) for word in words}
        groups: dict[str, list[Word]] = {}
        for word in words:
            groups.setdefault(word.card.listener, []).append(word)
        self._ears = [_Ear(group, [self._watches[word.name] for word in group]) for group in groups.values()]
        self._audio: deque[Samples] = deque(maxlen=_MEMORY_BLOCKS)
        self._start_s, self._steps = start_s, 0

    @property
    def time_s(self) -> float:
        return self._start_s + self._steps * STEP_S

    def hear(self, block: Samples) -> list[Candidate]:
        self._audio.append(block)
        self._steps += BLOCK_STEPS
        candidates = []
        for ear in self._ears:
            if due := ear.hear(block, self._steps):
                moment = ear.moment(np.concatenate(self._audio), self.time_s)
                candidates += [watch.settle(moment) for watch in due]
        return candidates

    def is_pending(self, word: str) -> bool:
        return self._watches[word].due_step is not None

    def rest(self, word: str, seconds: float) -> None:
        """Raise no candidates for a word for a while."""
        self._watches[word].resting_until_step = self._steps + round(seconds / STEP_S)
