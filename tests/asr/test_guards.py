"""Whisper's bad habits, brought on at will: the first search is made to go wrong, and the words must still be right."""

import pytest

from asr.audio.pcm import to_samples
from asr.recognizer.model import Model
from asr.search import Hypothesis, Search
from tests.support import EXAMPLE_TEXT, words

END = -1
# The steps of the true hypothesis that each habit writes, given how many tokens that has.
HABITS = {
    "loops": lambda _: [0, 1, 2, 3, *[4, 5] * 20],
    "skips the middle": lambda count: [0, 1, *range(count - 3, count), END],
    "skips the opening": lambda count: [*range(count - 3, count), END],
    "stops early": lambda _: [0, 1, 2, 3, 4, 5, END],
    "stops at once": lambda _: [0, 1, END],
    "writes nothing": lambda _: [END],
}


def go_wrong_once(monkeypatch, habit):
    run = Search.run

    def wrongly(search, decoder):
        monkeypatch.setattr(Search, "run", run)
        (true,) = run(search, decoder)
        steps = habit(len(true.tokens))
        tokens = tuple(true.tokens[at] for at in steps if at != END)
        return [Hypothesis(tokens, *(tuple(each[at] for at in steps) for each in (true.log_probs, true.attention)))]

    monkeypatch.setattr(Search, "run", wrongly)


@pytest.mark.parametrize("has_head", [True, False])
@pytest.mark.parametrize("habit", HABITS)
def test_a_search_that_goes_wrong_is_put_right(recognizer, example, monkeypatch, habit, has_head):
    monkeypatch.setattr(Model, "has_head", has_head)
    go_wrong_once(monkeypatch, HABITS[habit])
    assert words(recognizer.transcribe(example).text) == EXAMPLE_TEXT


def test_a_loop_in_a_clip_too_short_to_cut_keeps_one_turn(recognizer, example, monkeypatch):
    go_wrong_once(monkeypatch, lambda count: [*range(count - 3), *[count - 3, count - 2] * 12])
    assert words(recognizer.transcribe(example[: to_samples(3)]).text) == EXAMPLE_TEXT.partition(" alexa")[0]
