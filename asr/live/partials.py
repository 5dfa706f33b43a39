"""The words so far. Only the last seconds are read again, so a partial costs the same however long the speech."""

import re
from dataclasses import replace

from asr.audio.pcm import SAMPLE_RATE, STEP_S
from asr.recognizer.evidence import is_invented
from asr.recognizer.languages import Models
from asr.recognizer.options import Options
from asr.recognizer.router import LanguageRouter
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

# A word is left alone once this much has been heard after it.
_SETTLED_AFTER_S = 1.2
# How much settled speech is heard again, for the sake of the words that follow it.
_CONTEXT_S = 0.8
# What a slow machine had no time for is left to the final.
_MAX_TAIL_S = 8.0
# A word this near the end of the audio is shown only if it is this likely.
_EDGE_S = 0.3
_SURE = 0.4


class Draft:
    """One utterance's words: those that are settled, and then those that may still change."""

    def __init__(self) -> None:
        self.words: list[Word] = []
        self._settled_s = 0.0

    def unsettled(self, utterance: Utterance) -> Utterance:
        start_s = max(self._settled_s - _CONTEXT_S, _end_s(utterance) - _MAX_TAIL_S, utterance.start_s)
        return utterance.part(round((start_s - utterance.start_s) / STEP_S))

    def extend(self, heard: list[Word], tail: Utterance) -> None:
        """Take the words of what `unsettled` gave."""
        kept = [word for word in self.words if _middle_s(word) < self._settled_s]
        self.words = kept + [word for word in heard if _middle_s(word) >= self._settled_s]
        horizon_s = _end_s(tail) - _SETTLED_AFTER_S
        self._settled_s = max(self._settled_s, min([horizon_s, *(w.start for w in self.words if w.end > horizon_s)]))

    def replace(self, words: list[Word]) -> None:
        """Take a reading of the whole utterance so far."""
        self.words = words
        self._settled_s = words[-1].end + STEP_S if words else self._settled_s


def glance(models: Models, options: Options, language: str | None, tail: Utterance) -> list[Word]:
    """A greedy reading of audio that is cut off at both ends."""
    if not len(tail.voiced):
        return []
    reading = LanguageRouter(models, Options(language, options.task, hotwords=options.hotwords)).read(tail)
    words = [] if is_invented(reading) else list(reading.words)
    # The decoder guesses at a word that it has half heard, and ends the sentence wherever the audio ends.
    while words and words[-1].probability < _SURE and words[-1].end > _end_s(tail) - _EDGE_S:
        words.pop()
    return [replace(word, word=re.sub(r"\W+$", "", word.word)) for word in words]


def _end_s(utterance: Utterance) -> float:
    return utterance.start_s + len(utterance.samples) / SAMPLE_RATE


def _middle_s(word: Word) -> float:
    return (word.start + word.end) / 2
