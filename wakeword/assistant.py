"""The assistant loop: a wake word, then the command that follows it."""

import re
import string
from collections import deque
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import ArrayLike

from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples, as_samples, to_samples
from asr.live import Caption, Stream
from asr.recognizer.options import Options
from asr.recognizer.recognizer import DEFAULTS, Recognizer
from wakeword.detector import Detector
from wakeword.stages.judge import Detection
from wakeword.words.listener import BLOCK_SAMPLES

PATIENCE_S = 5.0
_MEMORY_BLOCKS = 25
_LEAD_IN_S = 0.1
# Speech that ends this soon after the wake word was the wake word alone.
_TAIL_S = 0.15
# Less than this between two wake words has no room for a word.
_SHORTEST_WORD_SAMPLES = to_samples(0.2)
_MIN_LIKENESS = 0.35
# An opening of the phrase's own length is preferred, in case its last part was spelt quite otherwise.
_UNEVEN_COST = 0.4


@dataclass(frozen=True)
class Command:
    detection: Detection
    text: str  # empty if nothing was said


@dataclass(frozen=True)
class _Turn:
    """A detection, and the recognition of what follows it."""

    detection: Detection
    stream: Stream
    word_end_s: float  # in that stream

    def text(self, captions: list[Caption]) -> str:
        return " ".join(
            after_phrase(self.detection.word, caption.text) if caption.start < self.word_end_s else caption.text
            for caption in captions
            if caption.end > self.word_end_s + _TAIL_S
        ).strip()


class Assistant:
    """The recognizer runs only between a detection and the end of its command."""

    def __init__(self, detector: Detector, recognizer: Recognizer, options: Options = DEFAULTS) -> None:
        recognizer.models.check(options)
        self._detector, self._recognizer, self._options = detector, recognizer, options
        detector.reset()  # Its times must be those of the audio that is fed here.
        self._reset()

    @property
    def woken_by(self) -> Detection | None:
        """The detection whose command is awaited."""
        return self._turn.detection if self._turn else None

    def feed(self, samples: ArrayLike) -> list[Command]:
        return [command for block in self._blocks.feed(as_samples(samples)) for command in self._hear(block)]

    def flush(self) -> list[Command]:
        """End the stream, finishing any command under way, and reset."""
        commands = self._hear(self._blocks.remainder, ending=True)
        if turn := self._turn:
            commands.append(Command(turn.detection, turn.text(turn.stream.flush())))
        self._reset()
        return commands

    def _reset(self) -> None:
        self._turn: _Turn | None = None
        self._blocks = Reblocker(BLOCK_SAMPLES)
        self._recent: deque[Samples] = deque(maxlen=_MEMORY_BLOCKS)
        self._samples_fed = 0

    def _hear(self, block: Samples, *, ending: bool = False) -> list[Command]:
        self._recent.append(block)
        self._samples_fed += len(block)
        for detection in self._detector.feed(block) + (self._detector.flush() if ending else []):
            if not self._is_part_of_command(detection):
                # The recognizer hears the word too, so that no cut falls in the command.
                block = self._heard_since(detection.start - _LEAD_IN_S)
                self._turn = self._begin(detection, (self._samples_fed - len(block)) / SAMPLE_RATE)
        return self._listen(self._turn, block) if self._turn else []

    def _is_part_of_command(self, detection: Detection) -> bool:
        """It is in "Computer, lock the computer". With nothing said in between, saying it again starts afresh."""
        if not self._turn:
            return False
        since_last, since_this = map(self._heard_since, (self._turn.detection.end, detection.start - _LEAD_IN_S))
        between = since_last[: max(len(since_last) - len(since_this), 0)]
        return len(between) >= _SHORTEST_WORD_SAMPLES and bool(self._recognizer.transcribe(between, self._options).text)

    def _heard_since(self, time_s: float) -> Samples:
        """Or as much of that as is remembered."""
        recent = np.concatenate(self._recent)
        return recent[max(len(recent) - self._samples_fed + to_samples(time_s), 0) :]

    def _begin(self, detection: Detection, start_s: float) -> _Turn:
        options = replace(self._options, hotwords=[*self._options.hotwords, string.capwords(detection.word)])
        return _Turn(detection, self._recognizer.stream(options, partials=False), detection.end - start_s)

    def _listen(self, turn: _Turn, samples: Samples) -> list[Command]:
        text = turn.text(turn.stream.feed(samples))
        waited_s = self._samples_fed / SAMPLE_RATE - turn.detection.time
        if not text and (waited_s <= PATIENCE_S or turn.stream.speaking):
            return []
        self._turn = None
        return [Command(turn.detection, text)]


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
