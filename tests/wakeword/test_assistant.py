import json

import numpy as np
import pytest

from tests.support import EXAMPLE, hiss, run, words
from wakeword import Assistant, Detector
from wakeword.assistant import after_phrase


@pytest.fixture(scope="module")
def commands(recognizer):
    assistant = Assistant(Detector(["alexa", "hey jarvis"]), recognizer)

    def heard(*parts):
        found = assistant.feed(np.concatenate([hiss(0.5), *parts])) + assistant.flush()
        return [(each.detection.word, words(each.text)) for each in found]

    return heard


@pytest.mark.parametrize("wake", ["alexa", "hey jarvis"])
@pytest.mark.parametrize("command", ["turn on the kitchen light", "add eggs to my list", "stop"])
def test_a_command_run_straight_on_keeps_its_first_word(commands, say, wake, command):
    assert commands(say(f"{wake} {command}"), hiss(2)) == [(wake, command)]


@pytest.mark.parametrize("pause_s", [0.1, 0.6, 3])
def test_a_command_after_a_pause(commands, say, pause_s):
    command = say("turn on the kitchen light")
    assert commands(say("alexa"), hiss(pause_s), command, hiss(2), command) == [("alexa", "turn on the kitchen light")]


def test_a_word_with_no_command_gives_up_and_listens_again(commands, say, alexas):
    command = say("turn on the kitchen light")
    heard = commands(
        *(part for clip in alexas[:6] for part in (clip, hiss(6))), command, hiss(1), say("alexa"), command
    )
    assert heard == [("alexa", "")] * 6 + [("alexa", "turn on the kitchen light")]


def test_input_that_ends_on_the_command(commands, say):
    assert commands(say("alexa"), say("open the door")) == [("alexa", "open the door")]


def test_the_command_line_prints_the_command_and_hands_it_on():
    arguments = ("--word", "alexa", "--transcribe", "--json", "--input", EXAMPLE, "--exec", 'echo "$WAKEWORD_TEXT"')
    line, echoed = run("wakeword", "listen", *arguments).stdout.splitlines()
    assert json.loads(line)["text"] == echoed
    assert words(echoed) == "set a timer for 20 minutes"


@pytest.mark.parametrize(
    ("phrase", "text", "command"),
    [
        ("okay nabu", "OK, Naboo, open the door.", "Open the door."),
        ("alexa", "A Lexa. Alex is here.", "Alex is here."),
        ("alexa", "Turn it off.", "Turn it off."),
        ("小爱同学", "小愛同學,打开灯", "打开灯"),
    ],
)
def test_the_word_is_taken_off_however_it_was_spelt(phrase, text, command):
    assert after_phrase(phrase, text) == command
