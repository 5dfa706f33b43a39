"""Learning from a few clips how a phrase is said, and which verifier can recognise it."""

import logging
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from asr.audio.pcm import Floats, Samples, to_samples
from asr.errors import AuricleError
from asr.recognizer.timing import POSITION_S
from asr.recognizer.tokens import ENGLISH
from asr.search import GREEDY
from training.data.wake_dataset import Wording
from wakeword.alignment import locate
from wakeword.phonetics.dictionary import split_words
from wakeword.phonetics.phonemes import BLANK, CLASSES, VOWELS, Pronunciation, to_classes
from wakeword.phonetics.phrase import MIN_PHONEMES, Phrase, is_english_spelling
from wakeword.shipped import ENGLISH_VERIFIER, MULTILINGUAL_VERIFIER, usual_spellings
from wakeword.verifier import load_verifier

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
    return "=" in text or (language in (None, ENGLISH) and all(map(is_english_spelling, split_words(text))))


def typed_wording(phrase: Phrase) -> Wording:
    return Wording(phrase, ENGLISH_VERIFIER, ENGLISH, usual_spellings(phrase))


def learn_wording(text: str, clips: Sequence[Samples], language: str | None) -> Wording:
    """English keeps its typed pronunciation; anything else gets the English phonemes nearest to the clips."""
    clips = [np.pad(clip, _MARGIN_SAMPLES) for clip in clips[:_MAX_CLIPS]]
    english = load_verifier(ENGLISH_VERIFIER)
    sounds = [english.model.sound(english.encode(clip)) for clip in clips]
    if is_pronounceable(text, language):
        phrase = Phrase.parse(text)
        if "=" in text or _fit(phrase.phonemes, sounds) > _MISFIT_NATS * len(phrase.phonemes):
            return _verifiable(phrase, text.partition("=")[0], clips, language, typed=language in (None, ENGLISH))
    said = max(map(_greedy, sounds), key=lambda guess: _fit(guess, sounds) + _PHONEME_NATS * len(guess))
    if len(said) < MIN_PHONEMES:
        raise AuricleError(f"too few sounds can be made out in the clips of {text!r}: choose a longer phrase")
    phrase = Phrase((" ".join(text.casefold().split()),), (said,))
    log.info("Going by the clips, it is said as: %s", phrase)
    return _verifiable(phrase, text, clips, language, typed=False)


def _verifiable(phrase: Phrase, text: str, clips: Sequence[Samples], language: str | None, *, typed: bool) -> Wording:
    """The first verifier that recognises most of the clips, or none."""

    def choices() -> Iterator[Wording]:
        if typed:
            yield typed_wording(phrase)
        if language != ENGLISH:
            yield Wording(phrase, MULTILINGUAL_VERIFIER, language or _identify(clips), (text.strip(),))
        yield Wording(phrase, ENGLISH_VERIFIER, ENGLISH, _written(clips) or usual_spellings(phrase))

    for choice in choices():
        verifier = load_verifier(choice.verifier or ENGLISH_VERIFIER)
        verifier.require_language(choice.language)
        nats = [verifier.text(verifier.encode(clip), choice.spellings, choice.language) for clip in clips]
        if np.median(nats) > _RECOGNISED_NATS:
            return choice
    return Wording(phrase, None, language or ENGLISH, ())


def _identify(clips: Sequence[Samples]) -> str:
    verifier = load_verifier(MULTILINGUAL_VERIFIER)
    odds = verifier.model.identify(verifier.encode(np.concatenate(clips[:5])))
    return max(odds, key=lambda language: odds[language])


def _written(clips: Sequence[Samples]) -> tuple[str, ...]:
    """How the English verifier itself spells the clips, the commonest way first."""
    verifier = load_verifier(ENGLISH_VERIFIER)
    model = verifier.model
    best = (GREEDY.run(model.decoder(verifier.encode(clip), model.tokens.prompt()))[0] for clip in clips)
    texts = [text for each in best if each.finished and (text := model.tokens.decode(each.tokens).strip(" .,!?"))]
    return tuple(sorted(dict.fromkeys(texts), key=texts.count, reverse=True)[:_MAX_SPELLINGS])


def _greedy(log_probs: Floats) -> Pronunciation:
    """The voices need a stress, so the first vowel gets it."""
    heard = [CLASSES[best] for best, _ in groupby(log_probs.argmax(axis=1).tolist()) if best != BLANK]
    first = next((at for at, phoneme in enumerate(heard) if phoneme in VOWELS), None)
    return tuple(f"{each}{1 if at == first else 2}" if each in VOWELS else each for at, each in enumerate(heard))


def _fit(said: Pronunciation, sounds: Sequence[Floats]) -> float:
    if not said:
        return -np.inf
    return float(np.mean([locate(each, POSITION_S, to_classes(said), len(each)).nats for each in sounds]))
