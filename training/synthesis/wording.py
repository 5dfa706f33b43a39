"""Learning from a few clips how a phrase is said, and which verifier can recognise it."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from asr.audio.pcm import Floats, Samples, to_samples
from asr.errors import AuricleError
from asr.recognizer.model import Window
from asr.recognizer.timing import POSITION_S
from asr.recognizer.tokens import ENGLISH
from asr.search import GREEDY
from training.data.wake_dataset import Wording
from wakeword.phonetics.dictionary import split_words
from wakeword.phonetics.phonemes import BLANK, CLASSES, VOWELS, Pronunciation, to_classes
from wakeword.phonetics.phrase import MIN_PHONEMES, Phrase, is_english_spelling
from wakeword.stages.alignment import locate
from wakeword.stages.verifier import load_verifier
from wakeword.words.shipped import ENGLISH_VERIFIER, MULTILINGUAL_VERIFIER, usual_spellings

_MAX_CLIPS = 16
_MARGIN_SAMPLES = to_samples(0.15)
# Clips that fit a typed pronunciation worse than this, for each phoneme, are saying something else.
_MISFIT_NATS = -1.2
# Without a reward for each phoneme that it explains, the shortest guess would always fit best.
_PHONEME_NATS = 1.5
_RECOGNISED_NATS = -5.0
_MAX_SPELLINGS = 3

log = logging.getLogger(__name__)


def is_pronounceable(text: str, language: str | None) -> bool:
    """Whether the text alone can say how it sounds: it gives its phonemes, or may be English."""
    may_be_english = language in (None, ENGLISH) and all(map(is_english_spelling, split_words(text)))
    return may_be_english or Phrase.gives_phonemes(text)


def typed_wording(phrase: Phrase) -> Wording:
    return Wording(phrase, ENGLISH_VERIFIER, ENGLISH, usual_spellings(phrase))


class _Clips:
    """The clips as the verifiers hear them. Each verifier encodes them once, and only if it is asked."""

    def __init__(self, clips: Sequence[Samples]) -> None:
        self._samples = [np.pad(clip, _MARGIN_SAMPLES) for clip in clips[:_MAX_CLIPS]]
        self._windows: dict[str, list[Window]] = {}

    def sounds(self) -> list[Floats]:
        return [window.sounds.phonemes for window in self._encoded(ENGLISH_VERIFIER)]

    def language(self) -> str:
        verifier = load_verifier(MULTILINGUAL_VERIFIER)
        odds = verifier.model.identify(verifier.encode(np.concatenate(self._samples[:5])))
        return max(odds, key=lambda language: odds[language])

    def spellings(self) -> tuple[str, ...]:
        """How the English verifier itself writes them, the commonest way first."""
        model = load_verifier(ENGLISH_VERIFIER).model
        best = (GREEDY.run(model.decoder(each, model.tokens.prompt()))[0] for each in self._encoded(ENGLISH_VERIFIER))
        texts = [text for each in best if each.finished and (text := model.tokens.decode(each.tokens).strip(" .,!?"))]
        return tuple(text for text, _ in Counter(texts).most_common(_MAX_SPELLINGS))

    def are_recognised(self, wording: Wording) -> bool:
        """Whether its verifier hears one of its spellings in most of them."""
        assert wording.verifier
        verifier = load_verifier(wording.verifier)
        verifier.require_language(wording.language)
        nats = [verifier.text(each, wording.spellings, wording.language) for each in self._encoded(wording.verifier)]
        return bool(np.median(nats) > _RECOGNISED_NATS)

    def _encoded(self, verifier: str) -> list[Window]:
        if verifier not in self._windows:
            self._windows[verifier] = [*map(load_verifier(verifier).encode, self._samples)]
        return self._windows[verifier]


def learn_wording(text: str, samples: Sequence[Samples], language: str | None) -> Wording:
    """English keeps its typed pronunciation; anything else gets the English phonemes nearest to the clips."""
    clips, written = _Clips(samples), Phrase.written(text)
    sounds = clips.sounds()
    if is_pronounceable(text, language):
        phrase = Phrase.parse(text)
        if Phrase.gives_phonemes(text) or _fit(phrase.phonemes, sounds) > _MISFIT_NATS * len(phrase.phonemes):
            return _verifiable(phrase, written, clips, language, typed=language in (None, ENGLISH))
    said = max(map(_greedy, sounds), key=lambda guess: _fit(guess, sounds) + _PHONEME_NATS * len(guess))
    if len(said) < MIN_PHONEMES:
        raise AuricleError(f"too few sounds can be made out in the clips of {text!r}: choose a longer phrase")
    phrase = Phrase((" ".join(written.casefold().split()),), (said,))
    log.info("Going by the clips, it is said as: %s", phrase)
    return _verifiable(phrase, written, clips, language, typed=False)


def _verifiable(phrase: Phrase, written: str, clips: _Clips, language: str | None, *, typed: bool) -> Wording:
    """The first verifier that recognises the clips, or none."""

    def choices() -> Iterator[Wording]:
        if typed:
            yield typed_wording(phrase)
        if language != ENGLISH:
            yield Wording(phrase, MULTILINGUAL_VERIFIER, language or clips.language(), (written,))
        yield Wording(phrase, ENGLISH_VERIFIER, ENGLISH, clips.spellings() or usual_spellings(phrase))

    return next(filter(clips.are_recognised, choices()), Wording(phrase, None, language or ENGLISH, ()))


def _greedy(log_probs: Floats) -> Pronunciation:
    """The voices need a stress, so the first vowel gets it."""
    heard = [CLASSES[best] for best, _ in groupby(log_probs.argmax(axis=1).tolist()) if best != BLANK]
    first = next((at for at, phoneme in enumerate(heard) if phoneme in VOWELS), None)
    return tuple(f"{each}{1 if at == first else 2}" if each in VOWELS else each for at, each in enumerate(heard))


def _fit(said: Pronunciation, sounds: Sequence[Floats]) -> float:
    if not said:
        return -np.inf
    return float(np.mean([locate(each, POSITION_S, to_classes(said), len(each)).nats for each in sounds]))
