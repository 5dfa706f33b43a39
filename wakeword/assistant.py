"""The assistant loop: a wake word, then the command that follows it."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples, as_samples, to_samples
from asr.recognizer.recognizer import Recognizer
from wakeword.detector import Detector
from wakeword.judge import Detection
from wakeword.listener import BLOCK_SAMPLES

PATIENCE_S = 5.0
_MEMORY_BLOCKS = 25
# A scrap of the wake word costs nothing, and the first sound of the command is precious.
_OVERLAP_S = 0.08


@dataclass(frozen=True)
class Command:
    detection: Detection
    text: str  # empty if nothing was said


class Assistant:
    """The recognizer runs only between a detection and the end of its command."""

    def __init__(self, detector: Detector, recognizer: Recognizer) -> None:
        self._detector, self._stream = detector, recognizer.stream(partials=False)
        self._reset()

    def feed(self, samples: ArrayLike) -> list[Command]:
        return [command for block in self._blocks.feed(as_samples(samples)) for command in self._hear(block)]

    def flush(self) -> list[Command]:
        """End the stream, finishing any command under way, and reset."""
        commands = self._hear(self._blocks.remainder)
        for detection in self._detector.flush():
            commands += self._wake(detection)
        if self.woken_by:
            commands += self._finish(" ".join(caption.text for caption in self._stream.flush()))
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
        """A detection comes late, so the command may have begun. Saying the word again starts afresh."""
        self.woken_by, recent = detection, np.concatenate(self._recent)
        self._stream.reset()
        since = self._samples_fed - to_samples(detection.end - _OVERLAP_S)
        return self._listen(recent[max(len(recent) - since, 0) :])

    def _listen(self, samples: Samples) -> list[Command]:
        assert self.woken_by
        # A word that is over before the wake word's own last sound could be, is that sound.
        said = [caption.text for caption in self._stream.feed(samples) if caption.end > 3 * _OVERLAP_S]
        waited_s = self._samples_fed / SAMPLE_RATE - self.woken_by.time
        return self._finish(" ".join(said)) if said or (waited_s > PATIENCE_S and not self._stream.speaking) else []

    def _finish(self, text: str) -> list[Command]:
        assert self.woken_by
        command, self.woken_by = Command(self.woken_by, text), None
        return [command]
