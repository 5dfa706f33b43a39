"""Reading whole utterances as a file's are read, but early: in the pause that may turn out to be their end."""

from copy import copy
from typing import NamedTuple

from asr.recognizer.languages import Models
from asr.recognizer.options import Options
from asr.recognizer.pieces import pieces
from asr.recognizer.router import LanguageRouter
from asr.segmenter.segmenter import Utterance
from asr.text.dates import with_iso_dates
from asr.transcript import Word


class _Prepared(NamedTuple):
    span: tuple[int, int]
    words: list[Word]
    router: LanguageRouter  # as this reading leaves it


class FinalReader:
    def __init__(self, models: Models, options: Options) -> None:
        self._router, self._options = LanguageRouter(models, options), options
        self._prepared = _Prepared((0, 0), [], self._router)
        self.language = options.language  # the one last heard

    def prepare(self, utterance: Utterance) -> list[Word]:
        """Read an utterance that may yet go on. No later reading is changed by it."""
        span = utterance.first_step, len(utterance.samples)
        if span != self._prepared.span:
            router, words = copy(self._router), []
            for reading in router.readings(list(pieces(utterance))):
                words += with_iso_dates(reading.words) if self._options.iso_dates else reading.words
                self.language = reading.language
            self._prepared = _Prepared(span, words, router)
        return self._prepared.words

    def read(self, utterance: Utterance) -> list[Word]:
        """Read an utterance that has ended, which costs nothing if it was prepared."""
        words = self.prepare(utterance)
        self._router = self._prepared.router
        return words
