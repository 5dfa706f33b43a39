"""The assistant loop: a wake word, then the command that follows it."""

import re
import string
from collections import deque
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import ArrayLike

from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples, as_samples, to_samples
from asr.live import Caption
from asr.recognizer.options import Options
from asr.recognizer.recognizer import Recognizer
from wakeword.detector import Detector
from wakeword.judge import Detection
from wakeword.listener import BLOCK_SAMPLES

PATIENCE_S = 5.0
_MEMORY_BLOCKS = 25
_LEAD_IN_S = 0.1
# Speech that ends this soon after the wake word was the wake word alone.
_TAIL_S = 0.15
_MIN_LIKENESS = 0.35
# An opening of the phrase's own length is preferred, in case its last part was spelt quite otherwise.
_UNEVEN_COST = 0.4


@dataclass(frozen=True)
class Command:
    detection: Detection
    text: str  # empty if nothing was said


class Assistant:
    """The recognizer runs only between a detection and the end of its command."""

    def __init__(self, detector: Detector, recognizer: Recognizer) -> None:
        self._detector, self._recognizer = detector, recognizer
        self._stream, self._word_end_s = recognizer.stream(partials=False), 0.0
        self._reset()

    def feed(self, samples: ArrayLike) -> list[Command]:
        return [command for block in self._blocks.feed(as_samples(samples)) for command in self._hear(block)]

    def flush(self) -> list[Command]:
        """End the stream, finishing any command under way, and reset."""
        commands = self._hear(self._blocks.remainder)
        for detection in self._detector.flush():
            commands += self._wake(detection)
        if self.woken_by:
            commands += self._finish(self._command(self._stream.flush()))
        self._reset()
        return commands

    def _reset(self) -> None:
        self.woken_by: Detection | None = None  # while a command is awaited
        self._blocks = Reblocker(BLOCK_SAMPLES)
        self._recent: deque[Samples] = deque(maxlen=_MEMORY_BLOCKS)
        self._samples_fed = 0

    def _hear(self, block: Samples) -> list[Command]:
        self._recent.append(block)
        self._samples_fed += len(block)
        if detections := self._detector.feed(block):
            return self._wake(detections[-1])
        return self._listen(block) if self.woken_by else []

    def _wake(self, detection: Detection) -> list[Command]:
        """The recognizer hears the word too, so that no cut falls in the command. Saying it again starts afresh."""
        self.woken_by, recent = detection, np.concatenate(self._recent)
        self._stream = self._recognizer.stream(Options(hotwords=[string.capwords(detection.word)]), partials=False)
        recent = recent[-(self._samples_fed - to_samples(detection.start - _LEAD_IN_S)) :]
        self._word_end_s = detection.end - (self._samples_fed - len(recent)) / SAMPLE_RATE
        return self._listen(recent)

    def _listen(self, samples: Samples) -> list[Command]:
        assert self.woken_by
        text = self._command(self._stream.feed(samples))
        waited_s = self._samples_fed / SAMPLE_RATE - self.woken_by.time
        return self._finish(text) if text or (waited_s > PATIENCE_S and not self._stream.speaking) else []

    def _command(self, captions: list[Caption]) -> str:
        assert self.woken_by
        return " ".join(
            after_phrase(self.woken_by.word, caption.text) if caption.start < self._word_end_s else caption.text
            for caption in captions
            if caption.end > self._word_end_s + _TAIL_S
        ).strip()

    def _finish(self, text: str) -> list[Command]:
        assert self.woken_by
        command, self.woken_by = Command(self.woken_by, text), None
        return [command]


def after_phrase(phrase: str, text: str) -> str:
    """The text without the opening words that are most like the phrase, if any are like it."""

    def likeness(end: int) -> float:
        wanted, opening = (re.sub(r"\W", "", each.casefold()) for each in (phrase, text[:end]))
        return SequenceMatcher(None, wanted, opening).ratio() - _UNEVEN_COST * abs(len(opening) / len(wanted) - 1)

    # Where a script has no spaces, a word may end at any character.
    ends = [match.end() for match in re.finditer(r"(?:[\u2e80-\ud7af]|[\w']+)\W*", text[: 3 * len(phrase) + 30])]
    best = max(ends, key=likeness, default=0)
    rest = text[best:] if likeness(best) >= _MIN_LIKENESS else text
    return rest[:1].upper() + rest[1:]
