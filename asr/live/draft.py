"""The words so far. Only the last seconds are read again, so a partial costs the same however long the speech."""

from asr.audio.pcm import STEP_S
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

# A word is left alone once this much has been heard after it.
_SETTLED_AFTER_S = 1.2
# How much settled speech is heard again, for the sake of the words that follow it.
_CONTEXT_S = 0.8
# What a slow machine had no time for is left to the final.
_MAX_TAIL_S = 8.0


class Draft:
    """One utterance's words: those that are settled, and then those that may still change."""

    def __init__(self) -> None:
        self.words: list[Word] = []
        self._settled_s = 0.0

    def unsettled(self, utterance: Utterance) -> Utterance:
        start_s = max(self._settled_s - _CONTEXT_S, utterance.end_s - _MAX_TAIL_S, utterance.start_s)
        return utterance.part(round((start_s - utterance.start_s) / STEP_S))

    def extend(self, heard: list[Word], tail: Utterance) -> None:
        """Take the words of what `unsettled` gave."""
        kept = [word for word in self.words if _middle_s(word) < self._settled_s]
        self.words = kept + [word for word in heard if _middle_s(word) >= self._settled_s]
        horizon_s = tail.end_s - _SETTLED_AFTER_S
        self._settled_s = max(self._settled_s, min([horizon_s, *(w.start for w in self.words if w.end > horizon_s)]))

    def replace(self, words: list[Word]) -> None:
        """Take a reading of the whole utterance so far."""
        self.words = words
        self._settled_s = words[-1].end + STEP_S if words else self._settled_s


def _middle_s(word: Word) -> float:
    return (word.start + word.end) / 2
