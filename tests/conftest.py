import hypothesis
import pytest

import asr
from asr.audio.files import read_audio
from tests.support import EXAMPLE

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recognizer():
    return asr.load()


@pytest.fixture(scope="session")
def example():
    return read_audio(EXAMPLE)
