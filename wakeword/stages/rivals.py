"""One utterance gives one detection, even where it could pass for several of the words."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from wakeword.phonetics.phrase import Phrase
from wakeword.stages.judge import Candidate, Detection

# How long to wait for each phoneme that a longer phrase has after a shorter one, and for its verdict.
_PHONEME_S = 0.11
_VERDICT_S = 0.3
_SAME_UTTERANCE = 0.5  # of the shorter one's time


class Rivals:
    """A phrase that holds another wins over it, and otherwise the first, or the higher score."""

    def __init__(self, phrases: Sequence[Phrase], is_pending: Callable[[str], bool]) -> None:
        self._is_pending = is_pending
        # For each phrase, those that hold it, and how many phonemes they have after it.
        self._holders = {
            phrase.text: {other.text: after for other in phrases if (after := _after(phrase, other)) is not None}
            for phrase in phrases
        }
        self.waiting: list[Candidate] = []
        self._last: Detection | None = None

    def enter(self, candidate: Candidate) -> None:
        new = candidate.detection
        if self._last and _overlap(self._last, new):
            return
        rivals = [each for each in self.waiting if _overlap(each.detection, new)]
        if all(self._beats(candidate, rival) for rival in rivals):
            self.waiting = [*(each for each in self.waiting if not _overlap(each.detection, new)), candidate]

    def settle(self, time_s: float) -> list[Candidate]:
        """The candidates that no longer phrase can claim any more, as fired now."""
        ready = []
        while self.waiting and not self._may_be_claimed(self.waiting[0].detection, time_s):
            candidate = self.waiting.pop(0)
            self._last = replace(candidate.detection, time=round(time_s, 2))
            ready.append(replace(candidate, detection=self._last))
        return ready

    def release(self) -> list[Candidate]:
        ready, self.waiting = self.waiting, []
        return ready

    def _beats(self, candidate: Candidate, rival: Candidate) -> bool:
        word, other = candidate.detection.word, rival.detection.word
        return word in self._holders[other] or (other not in self._holders[word] and candidate.score > rival.score)

    def _may_be_claimed(self, held: Detection, time_s: float) -> bool:
        return any(
            time_s < held.time + after * _PHONEME_S + _VERDICT_S * (bool(after) + 2 * self._is_pending(holder))
            for holder, after in self._holders[held.word].items()
        )


def _after(phrase: Phrase, longer: Phrase) -> int | None:
    size = len(phrase.words)
    for at in range(len(longer.words) - size + 1):
        if size < len(longer.words) and longer.words[at : at + size] == phrase.words:
            return sum(map(len, longer.pronunciations[at + size :]))
    return None


def _overlap(one: Detection, other: Detection) -> bool:
    shared_s = min(one.end, other.end) - max(one.start, other.start)
    return shared_s > _SAME_UTTERANCE * min(one.end - one.start, other.end - other.start)
