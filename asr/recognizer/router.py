"""Choosing, for each utterance, the language and the checkpoint that reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from asr.audio.pcm import STEP_S
from asr.recognizer import evidence
from asr.recognizer.batches import draft_together
from asr.recognizer.guards import pause_near, read_soundly
from asr.recognizer.languages import AUTO, Models
from asr.recognizer.options import Decoding, Options
from asr.recognizer.reading import Reading
from asr.recognizer.tokens import ENGLISH, Task
from asr.segmenter.segmenter import Utterance

_BRIEF_S = 1.0
# The multilingual model often takes an accent for its language. So the more probability it leaves to English,
# the further its reading's mean log-probability must exceed the English model's.
_ENGLISH_ODDS, _MARGINS = (0.02, 0.15, 0.6), (-0.45, 0.15, 0.7)
# How much likelier another language must be to displace the one spoken so far.
_LOYALTY = 8
_LEAST_ENGLISH_LETTERS = 15
_FOREIGN_STRETCH_ODDS = 0.1


class LanguageRouter:
    """Follows the language through one recording.

    Under "auto" the English model listens first, and the multilingual one is asked only when that sounds wrong,
    so English seldom pays for it.
    """

    def __init__(self, models: Models, options: Options) -> None:
        models.check(options)
        self._models, self._options = models, options
        self._language: str | None = None

    def readings(self, pieces: Sequence[Utterance]) -> Iterator[Reading]:
        """The sound readings of some pieces of speech, in order. Noise gets none."""
        together = self._models.batch_windows > 1 and len(pieces) > 1
        for opened in self._open_together(pieces) if together else map(self._open, pieces):
            for part in self._one_language_each(opened):
                yield from read_soundly(self._route(part), self.read)

    def read(self, utterance: Utterance) -> Reading:
        """One reading, unguarded."""
        return self._route(self._open(utterance))

    def _route(self, reading: Reading) -> Reading:
        if self._switches():
            reading = self._english_first(reading)
        elif not self._options.language and reading.model.tokens.multilingual:
            reading = replace(reading, language=self._likeliest(reading.model.identify(reading.window)))
        if evidence.is_invented(reading):
            return reading
        self._language = reading.language
        return reading.without_idle_hotwords()

    def _switches(self) -> bool:
        return self._models.name == AUTO and not self._options.language

    def _open(self, utterance: Utterance) -> Reading:
        """Encode with the first model to be asked. No search is run yet."""
        language, task = self._options.language, self._options.task
        model = self._models.get(english=not language or (language == ENGLISH and task == Task.TRANSCRIBE))
        return Reading(utterance, model, language or ENGLISH, self._options, model.encode(utterance.samples))

    def _open_together(self, pieces: Sequence[Utterance]) -> list[Reading]:
        readings = [self._open(piece) for piece in pieces]
        model, options = readings[0].model, self._options
        if options.beam_size > 1 or options.decoder == Decoding.CTC:
            return readings
        # The first piece's language is a good guess at the others', and a wrong draft does no harm.
        identifies = model.tokens.multilingual and not options.language
        language = self._likeliest(model.identify(readings[0].window)) if identifies else readings[0].language
        prompt = model.tokens.prompt(language, Task(options.task), options.prompt)
        drafts = draft_together(model, [reading.window for reading in readings], prompt)
        return [replace(reading, draft=draft) for reading, draft in zip(readings, drafts, strict=True)]

    def _english_first(self, english: Reading) -> Reading:
        # Single words score low in any language, and a recording that began in English mostly stays in it.
        brief = len(english.utterance.voiced) * STEP_S <= _BRIEF_S
        lenient = self._language == ENGLISH or brief
        stays_foreign = self._language not in (None, ENGLISH)
        if evidence.is_invented(english) or not (stays_foreign or evidence.may_be_foreign(english, lenient=lenient)):
            return english
        model = self._models.get(english=False)
        window = model.encode(english.utterance.samples)
        odds = model.identify(window)
        english_odds = odds.pop(ENGLISH)
        if stays_foreign and evidence.is_not_english(english):
            english_odds /= _LOYALTY
        elif brief and not stays_foreign:
            english_odds *= _LOYALTY
        if english_odds > _ENGLISH_ODDS[-1]:
            return english
        foreign = Reading(english.utterance, model, self._likeliest(odds), self._options, window)
        if english_odds < _ENGLISH_ODDS[0] and evidence.is_not_english(english):
            return foreign
        margin = np.interp(english_odds, _ENGLISH_ODDS, _MARGINS) if english.plain.best.finished else -np.inf
        return foreign if foreign.plain.mean_log_prob > english.plain.mean_log_prob + margin else english

    def _one_language_each(self, opened: Reading) -> Iterator[Reading]:
        """Cut where English meets another language, as a window is read in only one."""
        if self._switches() and (cut := self._change_of_language(opened)):
            for part in (opened.utterance.part(0, cut), opened.utterance.part(cut)):
                yield from self._one_language_each(self._open(part))
        else:
            yield opened

    def _change_of_language(self, english: Reading) -> int | None:
        if not english.heard or not (stretch := evidence.unsure_stretch(english.heard)):
            return None
        positions, (start, end), utterance = english.heard.positions, stretch, english.utterance
        first = pause_near(utterance, positions[start]) if start >= _LEAST_ENGLISH_LETTERS else None
        last = pause_near(utterance, positions[end - 1]) if len(positions) - end >= _LEAST_ENGLISH_LETTERS else None
        if not (first or last) or (first or 0) >= (last or np.inf):
            return None
        model = self._models.get(english=False)

        def english_odds(part: Utterance) -> float:
            return model.identify(model.encode(part.samples))[ENGLISH]

        if english_odds(utterance.part(first or 0, last)) > _FOREIGN_STRETCH_ODDS:
            return None
        rest = utterance.part(0, first) if first else utterance.part(last or 0)
        return (first or last) if english_odds(rest) > _ENGLISH_ODDS[-1] else None

    def _likeliest(self, odds: dict[str, float]) -> str:
        return max(odds, key=lambda code: odds[code] * (_LOYALTY if code == self._language else 1))
