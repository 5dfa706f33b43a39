"""The words so far. Only the last seconds are read again, so a partial costs the same however long the speech."""

import re
from dataclasses import replace

import numpy as np

from asr.audio.pcm import SAMPLE_RATE, STEP_S
from asr.ctc.alphabet import BLANK, LETTERS
from asr.recognizer.languages import LanguageRouter, Models
from asr.recognizer.model import Model
from asr.recognizer.options import Options
from asr.recognizer.timing import POSITION_S
from asr.recognizer.tokens import ENGLISH, Task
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
    """The cheapest reading there is: the CTC head's for English, else a greedy one by attention."""
    if language == ENGLISH and options.task == Task.TRANSCRIBE and (model := models.get(english=True)).has_head:
        return _spelt(model, tail)
    if not len(tail.voiced):
        return []
    reading = LanguageRouter(models, Options(language, options.task)).read(tail)
    if reading.is_invented:
        return []
    # The audio was cut in mid-sentence, so its punctuation means nothing.
    return [replace(word, word=re.sub(r"\W+$", "", word.word)) for word in reading.words]


def _spelt(model: Model, tail: Utterance) -> list[Word]:
    log_probs = model.spell(model.encode(tail.samples))
    best = log_probs.argmax(axis=1)
    positions = np.flatnonzero((best != BLANK) & (np.diff(best, prepend=BLANK) != 0))
    words = []
    for word in re.finditer(r"\S+", "".join(LETTERS[letter] for letter in best[positions])):
        at = positions[word.start() : word.end()]
        start_s, end_s = (round(tail.start_s + int(position) * POSITION_S, 2) for position in (at[0], at[-1] + 1))
        words.append(Word(f" {word[0]}", start_s, end_s, float(np.exp(log_probs[at, best[at]].mean()))))
    return words


def _end_s(utterance: Utterance) -> float:
    return utterance.start_s + len(utterance.samples) / SAMPLE_RATE


def _middle_s(word: Word) -> float:
    return (word.start + word.end) / 2
