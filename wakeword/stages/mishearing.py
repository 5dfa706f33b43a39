"""Weighing the other words that the verifier writes for a phrase when it is not prompted."""

from collections.abc import Callable, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple, Self

from wakeword.phonetics.dictionary import look_up
from wakeword.phonetics.phonemes import to_classes
from wakeword.phonetics.phrase import MAX_PHONEMES, spoken_words
from wakeword.words.evidence import Evidence

# "Alexis" holds all of "Alexa", and so does "Alexa, set". Only the prompted decoder's doubts tell them apart.
_RUNNING_ON = 6.0

Fitter = Callable[[Sequence[int]], float]


class Mishearing(NamedTuple):
    """The run of a text's phonemes that is most like a phrase's."""

    phonemes: list[int]
    runs_on: bool  # it is nearly the phrase, but stops in the middle of a word

    @classmethod
    def find(cls, text: str, spellings: Sequence[str], phrase: list[int]) -> Self | None:
        """None if the text says the phrase, or has a word in no dictionary, which may be a try at spelling it."""
        from rapidfuzz.distance import Levenshtein  # Imported late: listening without a verifier never needs it.

        words = spoken_words(text)
        if any(f" {' '.join(spoken_words(each))} " in f" {' '.join(words)} " for each in spellings):
            return None
        if not (words and all(entries := [look_up(word) for word in words])):
            return None
        said = to_classes(phoneme for entry in entries for phoneme in entry[0])[: 2 * MAX_PHONEMES]
        runs = combinations(range(len(said) + 1), 2)
        distance, _, start, end = min((Levenshtein.distance(said[a:b], phrase), a - b, a, b) for a, b in runs)
        # People swallow a first sound, and the clip may have cut it off.
        nearest = phrase if said[start:end] == phrase[1:] else said[start:end]
        return cls(nearest, distance <= 1 and end not in accumulate(len(entry[0]) for entry in entries))

    def nats(self, evidence: Evidence, verifier: Fitter, listener: Fitter) -> float:
        """How much better these phonemes fit. An accent bends the text too, but then they do not fit well either."""
        sounds = verifier(self.phonemes)
        gain = sounds - evidence.sounds + (listener(self.phonemes) - evidence.listener) / 2
        return max(gain + sounds, 0) - _RUNNING_ON * min(evidence.text, 0) * self.runs_on
