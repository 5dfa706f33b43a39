"""The detector that users hold: samples in, detections out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples, as_samples
from asr.errors import AuricleError
from wakeword.stages.judge import Candidate, Detection
from wakeword.stages.rivals import Rivals
from wakeword.stages.spotter import Spotter
from wakeword.words.evidence import DEFAULT_SENSITIVITY
from wakeword.words.listener import BLOCK_SAMPLES
from wakeword.words.word import Word

# A word's GRU stays excited for up to this long, and all that time it is the same utterance.
REST_S = 0.9
MAX_WORDS = 100
# Enough for a word at the very end of a stream to be heard and judged.
CLOSING_SILENCE = np.zeros(5 * BLOCK_SAMPLES, np.float32)


@dataclass(frozen=True)
class Settings:
    sensitivity: float = DEFAULT_SENSITIVITY  # from 0 to 1: fewer misses, more false alarms
    verify: bool = True  # False needs no download, and a third of the memory

    def __post_init__(self) -> None:
        if not 0 <= self.sensitivity <= 1:
            raise AuricleError(f"the sensitivity must be from 0 to 1, not {self.sensitivity}")


DEFAULTS = Settings()


class Detector:
    """Listens to one stream for phrases and for trained words' files. `observer` is shown every candidate."""

    def __init__(
        self,
        words: Sequence[str | Path | Word],
        settings: Settings = DEFAULTS,
        observer: Callable[[Candidate], object] = lambda _: None,
    ) -> None:
        named = [words] if isinstance(words, str | Path | Word) else words
        if not 0 < len(named) <= MAX_WORDS:
            raise AuricleError(f"name from 1 to {MAX_WORDS} words to listen for, not {len(named)}")
        self.words = _distinct(word if isinstance(word, Word) else Word.find(word) for word in named)
        self._settings, self._observer = settings, observer
        self.reset()

    def reset(self) -> None:
        """Forget all audio, and count time from zero again."""
        self._samples_fed, self._paused = 0, False
        self._restart()

    def feed(self, samples: ArrayLike) -> list[Detection]:
        """Take any number of 16 kHz mono samples, int16 or float. The chunking never changes the result."""
        audio = as_samples(samples)
        self._samples_fed += len(audio)
        return [] if self._paused else self._detect(self._blocks.feed(audio))

    def pause(self) -> None:
        """Ignore what is fed until `resume`, such as the program's own reply. Time goes on."""
        self._paused = True

    def resume(self) -> None:
        if self._paused:
            self._paused = False
            self._restart()

    def flush(self) -> list[Detection]:
        """End the stream, so that a word at its very end is still found, and reset."""
        end_s = round(self._samples_fed / SAMPLE_RATE, 2)
        detections = self.feed(CLOSING_SILENCE)
        detections += [] if self._paused else self._announce(self._rivals.release())
        self.reset()
        return [
            replace(each, start=min(each.start, end_s), end=min(each.end, end_s), time=min(each.time, end_s))
            for each in detections
        ]

    def _restart(self) -> None:
        least_score, start_s = 1 - self._settings.sensitivity, self._samples_fed / SAMPLE_RATE
        self._spotter = Spotter(self.words, least_score, verify=self._settings.verify, start_s=start_s)
        self._rivals = Rivals([word.card.phrase for word in self.words], self._spotter.is_pending)
        self._blocks = Reblocker(BLOCK_SAMPLES)

    def _detect(self, blocks: Iterable[Samples]) -> list[Detection]:
        detections = []
        for block in blocks:
            for candidate in self._spotter.hear(block):
                if not candidate.dropped_by:
                    self._spotter.rest(candidate.detection.word, REST_S)
                    self._rivals.enter(candidate)
                else:
                    self._observer(candidate)
            if self._rivals.waiting:
                detections += self._announce(self._rivals.settle(self._spotter.time_s))
        return detections

    def _announce(self, candidates: Sequence[Candidate]) -> list[Detection]:
        for candidate in candidates:
            self._observer(candidate)
        return [candidate.detection for candidate in candidates]


def _distinct(words: Iterable[Word]) -> list[Word]:
    by_name: dict[str, Word] = {}
    for word in words:
        if not np.array_equal(by_name.setdefault(word.name, word).card.filters, word.card.filters):
            raise AuricleError(f"two of the words are different versions of {word.name!r}: give only one of them")
    return list(by_name.values())
