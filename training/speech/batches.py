"""Which clips each step sees, and what is done to their sound."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import soxr
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.audio.pcm import SAMPLE_RATE, Samples, to_float, to_samples
from asr.errors import AuricleError
from asr.models.architecture import MAX_TOKENS, WINDOW_S
from asr.recognizer.tokens import Tokens
from training.data.augment import Acoustics, Dice
from training.data.speech_set import Clip, SpeechSet
from training.speech.labels import Labels

Window: TypeAlias = list[Clip]  # clips that are heard one after another

_JOINED_SHARE = 0.2
_MAX_TEXT_TOKENS = MAX_TOKENS - 8
_SPEEDS = (0.9, 0.95, 1.0, 1.05, 1.1)
_MAX_LEAD_S = 0.2
# PyTorch compiles a kernel for each shape that it meets, so lengths are rounded up.
_LENGTH_STEP_SAMPLES = to_samples(0.3)
_ROUGHENED_SHARE = 0.4
_HARSHNESS = 0.5


class Batch(NamedTuple):
    samples: Tensor
    labels: list[Labels]


class Batches:
    def __init__(self, speech: SpeechSet, tokens: Tokens, device: torch.device) -> None:
        self._speech, self._tokens, self._device = speech, tokens, device
        self._noise = torch.from_numpy(to_float(speech.noise)).to(device)
        self._rooms = torch.from_numpy(speech.rooms).to(device)
        self._token_counts = {clip: len(Labels.of(clip.text, tokens).tokens) for clip in speech.clips}
        for clip, count in self._token_counts.items():
            if count > _MAX_TEXT_TOKENS:
                raise AuricleError(f"{clip.path}: its text is too long to have been said in it ({count} tokens)")

    def plan(self, batch_s: float, longest_joined_s: float, dice: random.Random) -> list[list[Window]]:
        """One epoch, in batches of windows of like length."""
        batches: list[list[Window]] = [[]]
        for window in sorted(self._windows(longest_joined_s, dice), key=_length):
            if batches[-1] and (len(batches[-1]) + 0.5) * _length(window) > to_samples(batch_s):
                batches.append([])
            batches[-1].append(window)
        return dice.sample(batches, len(batches))

    def plain(self, windows: Sequence[Window]) -> Batch:
        return self._batch([self._sound(window) for window in windows], windows)

    def augmented(self, windows: Sequence[Window], dice: random.Random) -> Batch:
        """At another speed and start, and some rows in a room, over noise, through another microphone."""
        speed, sounds = dice.choice(_SPEEDS), []
        for sound in map(self._sound, windows):
            lead = to_samples(dice.uniform(0, _MAX_LEAD_S))
            changed = np.pad(soxr.resample(sound, SAMPLE_RATE * speed, SAMPLE_RATE), (lead, 0))
            sounds.append(changed if len(changed) <= to_samples(WINDOW_S) else sound)
        batch = self._batch(sounds, windows)
        if rows := [row for row in range(len(windows)) if dice.random() < _ROUGHENED_SHARE]:
            acoustics = Acoustics(self._noise, self._rooms, Dice(dice.getrandbits(32), self._device))
            batch.samples[rows] = acoustics(batch.samples[rows], harshness=_HARSHNESS)
        return batch

    def _windows(self, longest_joined_s: float, dice: random.Random) -> Iterator[Window]:
        """Some clips are joined up: a model that hears only short ones learns to stop after a sentence."""
        clips = dice.sample(self._speech.clips, len(self._speech.clips))
        while clips:
            window = [clips.pop()]
            room = to_samples(dice.uniform(0, longest_joined_s)) if dice.random() < _JOINED_SHARE else 0
            while clips and self._fits([*window, clips[-1]], room):
                window.append(clips.pop())
            yield window

    def _fits(self, window: Window, room: int) -> bool:
        return _length(window) <= room and sum(self._token_counts[clip] for clip in window) <= _MAX_TEXT_TOKENS

    def _sound(self, window: Window) -> Samples:
        return to_float(np.concatenate([self._speech.speech[clip.start : clip.start + clip.length] for clip in window]))

    def _batch(self, sounds: Sequence[Samples], windows: Sequence[Window]) -> Batch:
        rows = [torch.from_numpy(np.pad(sound, (0, -len(sound) % _LENGTH_STEP_SAMPLES))) for sound in sounds]
        labels = [Labels.of(" ".join(clip.text for clip in window), self._tokens) for window in windows]
        return Batch(pad_sequence(rows, batch_first=True).to(self._device), labels)


def _length(window: Window) -> int:
    return sum(clip.length for clip in window)
