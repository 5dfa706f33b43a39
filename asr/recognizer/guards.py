"""The guards against Whisper's habits: looping, miscounting, skipping speech, stopping early, and inventing."""

from collections.abc import Callable, Iterator

import numpy as np

from asr.audio.pcm import STEP_S, STEP_SAMPLES
from asr.ctc.path import BestPath
from asr.models.architecture import POSITION_SAMPLES
from asr.recognizer.evidence import is_invented, may_have_miscounted
from asr.recognizer.reading import Reading
from asr.segmenter.segmenter import Utterance

STEP_POSITIONS = STEP_SAMPLES // POSITION_SAMPLES

_MIN_SPLIT_STEPS, _MIN_REPEATS_STEPS = round(4 / STEP_S), round(1.4 / STEP_S)
_MAX_UNREAD_STEPS = round(2 / STEP_S)
# What the head may spell, with some sureness, beyond a word's own letters; and for each digit or sign in it.
_MAX_UNREAD_LETTERS, _LETTERS_PER_SIGN = 8, 12
_SURE_LETTER = -0.2
_CUT_REACH_STEPS = round(0.4 / STEP_S)


def read_soundly(reading: Reading, reader: Callable[[Utterance], Reading]) -> Iterator[Reading]:
    """The reading if it is sound; otherwise what reading its utterance in parts gives."""
    cut = _between_repeats(reading)
    if not cut and is_invented(reading):
        return
    if cut := cut or _place_to_cut(reading):
        for part in (reading.utterance.part(0, cut), reading.utterance.part(cut)):
            if len(part.voiced):
                yield from read_soundly(reader(part), reader)
    elif reading.words:
        yield reading


def pause_near(utterance: Utterance, position: int) -> int | None:
    """The quietest step near a position of the encoder's, unless that is at an end of the utterance."""
    step, steps = position // STEP_POSITIONS, len(utterance.samples) // STEP_SAMPLES
    start, end = step - _CUT_REACH_STEPS, step + _CUT_REACH_STEPS
    return utterance.quietest_step(start, end) if start > 0 and end < steps else None


def _between_repeats(reading: Reading) -> int | None:
    return _middle(reading.utterance, _MIN_REPEATS_STEPS) if may_have_miscounted(reading) else None


def _middle(utterance: Utterance, least_steps: int) -> int | None:
    steps = len(utterance.samples) // STEP_SAMPLES
    return utterance.quietest_step(steps // 4, steps * 3 // 4) if steps >= least_steps else None


def _place_to_cut(reading: Reading) -> int | None:
    """Near the middle if the decoder looped or gave up; if it skipped some speech, beside that speech."""
    if not (reading.best.finished and reading.words) and (middle := _middle(reading.utterance, _MIN_SPLIT_STEPS)):
        return middle
    if reading.heard and reading.spans and (cut := _beside_unread_letters(reading, reading.heard)):
        return cut
    # A translation's words are not in the order of the speech, so their times prove nothing.
    return _amid_unread_speech(reading) if reading.written_language == reading.language else None


def _amid_unread_speech(reading: Reading) -> int | None:
    """Look for too much speech after the last word, or under one word that the head has not vouched for."""
    utterance = reading.utterance
    steps = len(utterance.samples) // STEP_SAMPLES
    spans = [(_step_of(word.start, utterance), min(_step_of(word.end, utterance), steps)) for word in reading.words]
    for start, end in [*([] if reading.spans else spans), *((read, steps) for _, read in spans[-1:])]:
        if len(utterance.part(start, end).voiced) > _MAX_UNREAD_STEPS:
            return utterance.quietest_step(start, (start + end) // 2)
    return None


def _beside_unread_letters(reading: Reading, heard: BestPath) -> int | None:
    """Look for two words in a row, or the clip's opening, over which the head spells far more than was written."""
    spans, sure = reading.spans or [], heard.positions[heard.log_probs > _SURE_LETTER]
    signs = [sum(not each.isalpha() for each in word.word.strip(' .,?!"')) for word in reading.words]
    edges = np.array([0, *(span.space for span in spans), len(reading.window.letters)])
    written = [0, *(span.labels + _LETTERS_PER_SIGN * count for span, count in zip(spans, signs, strict=True))]
    unread = np.diff(sure.searchsorted(edges)) - written
    worst = int(unread.argmax())
    if unread[worst] + max(unread[worst - 1] if worst else 0, *unread[worst + 1 : worst + 2], 0) <= _MAX_UNREAD_LETTERS:
        return None
    # The clearest pause in or beside that speech: its words' own places are not to be trusted.
    first, last = (int(edge) // STEP_POSITIONS for edge in edges[worst : worst + 2])
    inside = heard.positions[[0, -1]] // STEP_POSITIONS + (_CUT_REACH_STEPS // 2, -_CUT_REACH_STEPS // 2)
    start, end = max(first - _CUT_REACH_STEPS, int(inside[0])), min(last + _CUT_REACH_STEPS, int(inside[1]))
    return reading.utterance.quietest_step(start, end) if end - start > _CUT_REACH_STEPS + 1 else None


def _step_of(time_s: float, utterance: Utterance) -> int:
    return max(round((time_s - utterance.start_s) / STEP_S), 0)
