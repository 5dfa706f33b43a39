from functools import cache

import numpy as np
import pytest

from asr.audio.files import find_audio, read_audio
from tests.support import shared
from training.synthesis.clips import trim
from training.synthesis.voices import Delivery, Kokoro
from wakeword.phonetics.phrase import Phrase


@pytest.fixture(scope="session")
def real():
    return cache(lambda word: [read_audio(path) for path in find_audio(shared(f"wake/{word}"))])


@pytest.fixture(scope="session")
def alexas(real):
    return real("alexa")


@pytest.fixture(scope="session")
def say():
    """Speech from its first sound to its last, in voices that no shipped word was trained on."""
    kokoro = Kokoro(shared("voices"))

    @cache
    def said(text, voice="am_eric"):
        return trim(np.asarray(kokoro.speak_as([(voice, 1)], Phrase.parse(text), Delivery())), keep_all_sounds=True)

    return said
