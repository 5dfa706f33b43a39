"""Reading whole utterances as a file's are read, but early: in the pause that may turn out to be their end."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import STEP_S
from asr.recognizer.languages import Models
from asr.recognizer.options import Options
from asr.recognizer.pieces import pieces
from asr.recognizer.router import LanguageRouter
from asr.segmenter.segmenter import MARGIN_STEPS, Utterance
from asr.text.dates import with_iso_dates
from asr.transcript import Word

# A pause closes a clause only with this much speech before it and after it, so that each has context.
_CLAUSE_STEPS, _SEQUEL_STEPS = round(6 / STEP_S), round(1.6 / STEP_S)


class _Read(NamedTuple):
    words: list[Word]
    router: LanguageRouter  # as this reading leaves it


class FinalReader:
    """Keeps each clause's reading, so the end of a long utterance costs only its last clause."""

    def __init__(self, models: Models, options: Options) -> None:
        self._router, self._options = LanguageRouter(models, options), options
        self._clauses: dict[tuple[int, int], _Read] = {}
        self.language = options.language  # the one last heard

    def prepare(self, utterance: Utterance) -> list[Word]:
        """Read an utterance that may yet go on. No later reading is changed by it."""
        return self._read(utterance).words

    def finish(self, utterance: Utterance) -> list[Word]:
        """Read an utterance that has ended, which costs nothing if it was prepared."""
        words, self._router = self._read(utterance)
        self._clauses = {}
        return words

    def _read(self, utterance: Utterance) -> _Read:
        words, router = [], self._router
        for clause in _clauses(utterance):
            if (span := (clause.first_step, len(clause.samples))) not in self._clauses:
                self._clauses[span] = self._read_clause(clause, copy(router))
            words += self._clauses[span].words
            router = self._clauses[span].router
        return _Read(words, router)

    def _read_clause(self, clause: Utterance, router: LanguageRouter) -> _Read:
        words: list[Word] = []
        for reading in router.readings(list(pieces(clause))):
            words += with_iso_dates(reading.words) if self._options.iso_dates else reading.words
            self.language = reading.language
        return _Read(words, router)


def _clauses(utterance: Utterance) -> Iterator[Utterance]:
    """Each but the last is just what there was to prepare in the pause after it."""
    voiced, start = utterance.voiced, 0
    for at in np.flatnonzero(np.diff(voiced) > MARGIN_STEPS):
        end, resumes = int(voiced[at]) + 1, int(voiced[at + 1])
        if end - start >= _CLAUSE_STEPS and voiced[-1] - resumes >= _SEQUEL_STEPS:
            yield utterance.part(start, end + MARGIN_STEPS)
            start = (end + resumes) // 2
    yield utterance.part(start)
