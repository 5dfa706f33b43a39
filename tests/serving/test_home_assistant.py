import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.serving.servers import launched
from tests.support import EXAMPLE, words

PYTHON = os.environ.get("HOME_ASSISTANT_PYTHON")


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON, reason="needs HOME_ASSISTANT_PYTHON, a Python that has Home Assistant")
def test_home_assistants_own_integration_hears_the_word_and_the_command(server):
    with launched("wakeword", "serve", "--word", "alexa") as (_, wake):
        driver = [
            PYTHON,
            Path(__file__).with_name("home_assistant.py"),
            str(server.wyoming),
            str(wake.wyoming),
            EXAMPLE,
        ]
        got = json.loads(subprocess.run(driver, stdout=subprocess.PIPE, check=True, timeout=300).stdout)
    assert (got["platforms"], got["phrase"]) == ([["stt"], ["wake_word"]], "alexa")
    assert words(got["text"]) == "alexa set a timer for 20 minutes"
