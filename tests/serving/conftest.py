import pytest

from asr.serving.limits import Limits
from tests.serving.servers import serving


@pytest.fixture(scope="module")
def server(recognizer):
    with serving(recognizer, Limits()) as ports:
        yield ports
