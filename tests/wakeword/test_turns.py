"""A wake word that comes while a command is awaited."""

import numpy as np
import pytest

import asr
from tests.support import hiss, words
from wakeword import Assistant, Detector


def commands(assistant, *parts):
    found = assistant.feed(np.concatenate([hiss(0.5), *parts, hiss(2)])) + assistant.flush()
    return [(each.detection.word, words(each.text)) for each in found]


@pytest.mark.parametrize("wake", ["alexa", "computer"])
def test_a_wake_word_inside_a_command_is_part_of_it(recognizer, say, wake):
    parts = say(wake), hiss(0.4), say("turn off the computer")
    detector = Detector(["alexa", "computer"])
    assert len(detector.feed(np.concatenate(parts)) + detector.flush()) == 2
    assert commands(Assistant(detector, recognizer), *parts) == [(wake, "turn off the computer")]


@pytest.mark.parametrize(("clip", "pause_s"), [(0, 0), (1, 0.4), (2, 2)])
def test_saying_the_word_again_starts_afresh(recognizer, say, alexas, clip, pause_s):
    parts = alexas[clip], hiss(pause_s), say("alexa"), say("open the door")
    assert commands(Assistant(Detector(["alexa"]), recognizer), *parts) == [("alexa", "open the door")]


def test_options_reach_the_command_and_a_used_detector_serves(recognizer, say):
    detector = Detector(["alexa"])
    detector.feed(hiss(7))
    assistant = Assistant(detector, recognizer, asr.Options(decoder="ctc"))
    (command,) = assistant.feed(np.concatenate([say("alexa"), hiss(1.5), say("open the door")])) + assistant.flush()
    assert command.text == "open the door"
