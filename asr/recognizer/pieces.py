"""Cutting a long utterance at its pauses.

Attention's cost grows with the square of a window's length, and Whisper skips and loops most in long windows,
above all where the speaker changes. But each cut takes context from the words beside it, and may put a full stop in
mid-sentence. So the longer an utterance is, the shorter the pause that it is cut at.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from asr.audio.pcm import NO_SAMPLES, STEP_S, STEP_SAMPLES, Samples, to_samples
from asr.segmenter.segmenter import Utterance, utterances

_DURATIONS_S, _PAUSES_S = (14, 18, 22, 27), (0.88, 0.64, 0.4, 0.2)
_SHORTEST_PIECE_STEPS = round(1.6 / STEP_S)
_MARGIN_STEPS = round(0.28 / STEP_S)
_BRIEF_SAMPLES = to_samples(1.4)
_SURE_SPEECH = 0.7
# Of two pauses, the one nearer the middle may be this much shorter and still be chosen.
_MIDDLE_WORTH_S = 0.16


def speech_in(blocks: Iterable[Samples], *, doubting: bool) -> Iterator[Utterance]:
    """A recording's pieces of speech.

    The segmenter can miss or clip one faint word. So if there is a CTC head to tell noise from speech, `doubting`
    lets a recording that is too brief for more than a word or two through whole.
    """
    opening = NO_SAMPLES

    def remembered() -> Iterator[Samples]:
        nonlocal opening
        for block in blocks:
            if len(opening) < _BRIEF_SAMPLES:
                opening = np.concatenate([opening, block[:_BRIEF_SAMPLES]])
            yield block

    def whole() -> list[Utterance]:
        steps = len(opening) // STEP_SAMPLES
        return [Utterance(0, opening, np.ones(steps, np.float32), is_whole=True)] if steps else []

    found = False
    for utterance in utterances(remembered()):
        yield from whole() if doubting and len(opening) < _BRIEF_SAMPLES else pieces(utterance)
        found = True
    if doubting and not found and len(opening) < _BRIEF_SAMPLES:
        yield from whole()


def pieces(utterance: Utterance) -> Iterator[Utterance]:
    if not len(voiced := utterance.voiced):
        return
    utterance = utterance.part(max(int(voiced[0]) - _MARGIN_STEPS, 0), int(voiced[-1]) + 1 + _MARGIN_STEPS)
    if cut := _pause(utterance):
        yield from pieces(utterance.part(0, cut))
        yield from pieces(utterance.part(cut))
    else:
        yield utterance


def _pause(utterance: Utterance) -> int | None:
    """The middle of the best pause, if it is long enough."""
    steps = len(utterance.samples) // STEP_SAMPLES
    spoken = np.flatnonzero(utterance.speech > _SURE_SPEECH)
    if steps * STEP_S < _DURATIONS_S[0] or len(spoken) < 2:
        return None
    pauses_s, middles = (np.diff(spoken) - 1) * STEP_S, (spoken[:-1] + spoken[1:] + 1) // 2
    inside = np.minimum(spoken[:-1] - spoken[0], spoken[-1] - spoken[1:]) > _SHORTEST_PIECE_STEPS
    usable = inside & (pauses_s >= np.interp(steps * STEP_S, _DURATIONS_S, _PAUSES_S) - 1e-6)
    merits = pauses_s - _MIDDLE_WORTH_S * np.abs(2 * middles / steps - 1)
    return int(middles[usable][merits[usable].argmax()]) if usable.any() else None
