"""Any few words of real speech can stand for a wake word. This draws them, with phrases that must not fire."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import STEP_S, STEP_SAMPLES, Floats
from asr.search import Indices
from training.data.streams import Placed
from training.data.utterances import Utterance
from training.data.wake_dataset import Event, Kind, widened_labels
from wakeword.phonetics.phonemes import BLANK, SLOTS
from wakeword.stages.alignment import LAG_STEPS

WINDOW_STEPS = 64
_END_STEP = 48
_LONGEST_STEPS = 44
# How likely a phrase is to be drawn, by its number of phonemes.
_LENGTH_ODDS = np.array([0, 0, 0.1, 0.6, 1, 1, 1, 1, 1, 0.8, 0.6, 0.4, 0.3, 0.2, 0.2, 0.2])
_LONGEST_EDIT = 4
# People do get one phoneme wrong, so the GRU, which must not miss, is only mildly taught to mind.
_ONE_PHONEME_WEIGHT = 0.25


class Said(NamedTuple):
    """The phonemes of one stream, in order."""

    phonemes: Indices
    opens_word: Indices
    onset_steps: Floats

    @classmethod
    def of(cls, row: Sequence[Placed[Utterance]]) -> "Said":
        parts = [np.zeros((3, 0))]
        for utterance, at, scale in row:
            opens_word = np.zeros_like(utterance.phonemes)
            opens_word[utterance.firsts] = 1
            parts.append(np.array([utterance.phonemes, opens_word, (at + scale * utterance.onsets) / STEP_SAMPLES]))
        phonemes, opens_word, onset_steps = np.concatenate(parts, axis=1)
        return cls(phonemes.astype(np.int64), opens_word.astype(np.int64), onset_steps.astype(np.float32))


class Trials(NamedTuple):
    """Windows of a batch, each tried against its own phrase, two near misses and another window's phrase."""

    rows: Indices  # (windows, 1)
    steps: Indices  # (windows, WINDOW_STEPS)
    slots: Indices  # (windows, phrases, SLOTS): phonemes, the last first
    labels: Floats  # (phrases, WINDOW_STEPS)
    weights: Floats  # (windows, phrases, WINDOW_STEPS)


def draw_trials(batch: Sequence[Said], stretch: float, steps: int, count: int, random: np.random.Generator) -> Trials:
    """Up to `count` windows from streams of `steps` steps, which last `stretch` times as long as they did."""
    phonemes, opens_word, onsets = map(np.concatenate, zip(*batch, strict=True))
    rows = np.repeat(np.arange(len(batch)), [len(said.phonemes) for said in batch])
    lasts = random.choice(np.flatnonzero(np.roll(opens_word, -1)), count)
    before = (lasts[:, None] - np.arange(SLOTS)) % len(phonemes)
    elapsed = stretch * (onsets[lasts, None] - onsets[before])
    in_window = (rows[before] == rows[lasts, None]) & (elapsed >= 0) & (elapsed <= _LONGEST_STEPS)
    odds = _LENGTH_ODDS * opens_word[before] * in_window
    usable = odds.any(axis=1)
    lengths = (odds / random.exponential(size=odds.shape)).argmax(axis=1)[usable] + 1
    own = np.where(np.arange(SLOTS) < lengths[:, None], phonemes[before[usable]], BLANK)
    lasts = lasts[usable]

    labels, own_weights = widened_labels([Event(Kind.TRIGGER, "", "", 0, _END_STEP * STEP_S)], WINDOW_STEPS)
    near, near_weights = zip(*(_edit(own, lengths, np.roll(own, by, axis=0), random) for by in (2, 3)), strict=True)
    weights = np.ones((len(own), 4, WINDOW_STEPS), np.float32)
    weights[:, 0], weights[:, 1:3] = own_weights, np.stack(near_weights, axis=1)[..., None]
    ends = np.rint(stretch * onsets[lasts]).astype(np.int64) + LAG_STEPS
    window = ends[:, None] + np.arange(WINDOW_STEPS) - _END_STEP
    weights *= ((window >= 0) & (window < steps))[:, None]
    slots = np.stack([own, *near, np.roll(own, 1, axis=0)], axis=1)
    return Trials(rows[lasts, None], window.clip(0, steps - 1), slots, np.pad(labels[None], ((0, 3), (0, 0))), weights)


def _edit(own: Indices, lengths: Indices, foreign: Indices, random: np.random.Generator) -> tuple[Indices, Floats]:
    """Splice foreign phonemes into each phrase, often at one end, so that only half of the result was said."""
    added = random.integers(1, _LONGEST_EDIT + 1, len(own))
    removed = np.minimum(random.integers(added + 1), lengths - 2)
    at = np.rint(random.uniform(-0.4, 1.4, len(own)).clip(0, 1) * (lengths - removed)).astype(np.int64)
    place = np.arange(SLOTS) - at[:, None]
    spare = np.take_along_axis(foreign, (place + 1) % 3, axis=1)
    later = np.take_along_axis(np.pad(own, ((0, 0), (0, SLOTS))), np.arange(SLOTS) + (removed - added)[:, None], axis=1)
    edited = np.where(place < 0, own, np.where(place < added[:, None], spare, later))
    changed = (edited != own).sum(axis=1)
    return edited, np.where((added == 1) | (changed <= 1), _ONE_PHONEME_WEIGHT * changed.clip(0, 1), 1)
