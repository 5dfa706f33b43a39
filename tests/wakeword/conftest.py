import pytest

from asr.audio.files import find_audio, read_audio
from tests.support import shared


@pytest.fixture(scope="session")
def alexas():
    return [read_audio(path) for path in find_audio(shared("wake/alexa"))]
