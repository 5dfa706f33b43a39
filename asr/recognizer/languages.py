"""Choosing, for each utterance, the language and the checkpoint that reads it."""

import threading

from asr.audio.pcm import STEP_S
from asr.errors import AuricleError
from asr.models.store import prepare
from asr.recognizer.model import Model
from asr.recognizer.options import Options
from asr.recognizer.reading import Reading, read
from asr.recognizer.sinks import load_model, precision_for
from asr.recognizer.tokens import ENGLISH, Task
from asr.runtime import Hardware
from asr.segmenter.segmenter import Utterance

AUTO = "auto"
_AUTO_ENGLISH, _AUTO_MULTILINGUAL = "base.en", "base"

_BRIEF_S = 1.0
# The multilingual model often takes an accent for its language, so this much probability of English is enough.
_ENGLISH_ENOUGH = 0.25
# Its readings also score lower than the English model's, by up to this mean log-probability.
_HANDICAP = 0.45
# How much likelier another language must be to displace the one spoken so far.
_LOYALTY = 8


class Models:
    """One named checkpoint, or the pair behind "auto", each of which is loaded when it is first needed."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        self.name, self._hardware = name, hardware
        self._loaded: dict[str, Model] = {}
        self._lock = threading.Lock()
        self.get(english=True)
        if name == AUTO:  # Fetched now, so that the first foreign word does not find the machine offline.
            prepare(_AUTO_MULTILINGUAL, precision_for(hardware))

    def get(self, *, english: bool) -> Model:
        name = self.name if self.name != AUTO else _AUTO_ENGLISH if english else _AUTO_MULTILINGUAL
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load_model(name, self._hardware)
            return self._loaded[name]

    def check(self, options: Options) -> None:
        """Refuse what the checkpoint would answer with wrong text."""
        if options.task == Task.TRANSCRIBE and options.language in (None, ENGLISH):
            return
        tokens = self.get(english=False).tokens
        if not tokens.multilingual:
            raise AuricleError(f"{self.name} knows only English: use --model auto, or a size without .en")
        if options.language and options.language not in tokens.languages:
            raise AuricleError(f"unknown language {options.language!r}: use one of {' '.join(tokens.languages)}")
        if options.task == Task.TRANSLATE and self.name.endswith("large-v3-turbo"):
            raise AuricleError(f"{self.name} was not trained to translate: use small, medium or large-v3")


class LanguageRouter:
    """Follows the language through one recording.

    Under "auto" the English model reads first, and the multilingual one is asked only when that reading looks
    wrong, so English seldom pays for it.
    """

    def __init__(self, models: Models, options: Options) -> None:
        models.check(options)
        self._models, self._options = models, options
        self._language: str | None = None

    def read(self, utterance: Utterance) -> Reading:
        models, options = self._models, self._options
        if options.language:
            model = models.get(english=options.language == ENGLISH and options.task == Task.TRANSCRIBE)
            return read(model, utterance, options.language, options)
        if models.name == AUTO and self._language in (None, ENGLISH):
            reading = self._english_first(utterance)
        elif models.name == AUTO or models.get(english=False).tokens.multilingual:
            reading = self._identified_first(utterance)
        else:
            reading = read(models.get(english=True), utterance, ENGLISH, options)
        if not reading.is_invented:
            self._language = reading.language
        return reading

    def _english_first(self, utterance: Utterance) -> Reading:
        english = read(self._models.get(english=True), utterance, ENGLISH, self._options)
        # Single words score low in any language, and a recording that began in English mostly stays in it.
        likely_english = self._language == ENGLISH or len(utterance.voiced) * STEP_S < _BRIEF_S
        if english.is_invented or not _looks_foreign(english, lenient=likely_english):
            return english
        model = self._models.get(english=False)
        window = model.encode(utterance.samples)
        odds = model.identify(window)
        if odds.pop(ENGLISH) > _ENGLISH_ENOUGH:
            return english
        foreign = read(model, utterance, max(odds, key=odds.__getitem__), self._options, window)
        english_is_better = english.best.finished and english.mean_log_prob - _HANDICAP > foreign.mean_log_prob
        return english if english_is_better else foreign

    def _identified_first(self, utterance: Utterance) -> Reading:
        model = self._models.get(english=False)
        window = model.encode(utterance.samples)
        odds = model.identify(window)
        language = max(odds, key=lambda code: odds[code] * (_LOYALTY if code == self._language else 1))
        if language == ENGLISH and self._models.name == AUTO:
            return read(self._models.get(english=True), utterance, ENGLISH, self._options)
        return read(model, utterance, language, self._options, window)


def _looks_foreign(english: Reading, *, lenient: bool) -> bool:
    """Given another language, the English model loops, falters, or translates while wishing to say so."""
    sureness, aside = english.mean_log_prob, english.decoder.aside_probability
    if not english.best.finished or aside > 0.04:
        return True
    if lenient:
        return sureness < -0.75 or (sureness < -0.25 and aside > 0.02)
    return sureness < -0.45 or (sureness < -0.25 and aside > 0.005)
