"""The detector that users hold: samples in, detections out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples, as_samples
from asr.errors import AuricleError
from wakeword.spotter import Detection, Spotter
from wakeword.word import BLOCK_SAMPLES, TrainedWord

# A word's GRU stays excited for up to this long, and all that time it is the same utterance.
REST_S = 0.9
_FLUSH_BLOCKS = 7


class Detector:
    """Listens to one stream for shipped words (by phrase) and trained ones (by path)."""

    def __init__(self, words: Sequence[str | Path | TrainedWord]) -> None:
        named = [words] if isinstance(words, str | Path) else words
        found = (word if isinstance(word, TrainedWord) else TrainedWord.find(word) for word in named)
        self.words = list({word.card: word for word in found}.values())
        if not self.words:
            raise AuricleError("name at least one word to listen for")
        self._thresholds = {word.card.phrase.text: word.card.threshold for word in self.words}
        if len(self._thresholds) < len(self.words):
            raise AuricleError("two of the words are different trainings of one phrase: give only one of them")
        self.reset()

    def reset(self) -> None:
        """Forget all audio, and count time from zero again."""
        self._spotter = Spotter(self.words)
        self._blocks = Reblocker(BLOCK_SAMPLES)
        self._samples_fed = 0

    def feed(self, samples: ArrayLike) -> list[Detection]:
        """Take any number of 16 kHz mono samples, int16 or float. The chunking never changes the result."""
        audio = as_samples(samples)
        self._samples_fed += len(audio)
        return self._detect(self._blocks.feed(audio))

    def flush(self) -> list[Detection]:
        """End the stream, so that a word at its very end is still found, and reset."""
        end_s = round(self._samples_fed / SAMPLE_RATE, 2)
        detections = self._detect(self._blocks.feed(np.zeros(_FLUSH_BLOCKS * BLOCK_SAMPLES, np.float32)))
        self.reset()
        return [
            replace(each, start=min(each.start, end_s), end=min(each.end, end_s), time=min(each.time, end_s))
            for each in detections
        ]

    def _detect(self, blocks: Iterable[Samples]) -> list[Detection]:
        detections = []
        for block in blocks:
            for candidate in self._spotter.hear(block):
                if candidate.score >= self._thresholds[candidate.word]:
                    self._spotter.rest(candidate.word, REST_S)
                    detections.append(candidate)
        return detections
