"""Laying clips out in time, never overlapping, and playing them in a room."""

from collections.abc import Sequence

import numpy as np
import soxr
import torch

from asr.audio.pcm import SAMPLE_RATE, Samples, to_samples
from training.data.augment import Acoustics
from training.data.wake_dataset import Event, Kind
from training.synthesis.clips import SpokenClip

SCENE_S = 10
_SHARES = {Kind.TRIGGER: 0.33, Kind.SOUND_ALIKE: 0.27, Kind.OTHER: 0.4}
# Room for a trigger's labels: before the scene ends, and before another trigger starts.
_AFTER_TRIGGER_SAMPLES = to_samples(0.6)
_TRIES = 14


class SceneMixer:
    def __init__(self, clips: Sequence[SpokenClip], acoustics: Acoustics, random: np.random.Generator) -> None:
        self._clips = {kind: of_kind for kind in Kind if (of_kind := [c for c in clips if c.kind == kind])}
        self._acoustics, self._random = acoustics, random

    def mix(self) -> tuple[Samples, tuple[Event, ...]]:
        clean, events = self.lay_out()
        return self._acoustics(torch.from_numpy(clean)[None])[0].numpy(), events

    def lay_out(self) -> tuple[Samples, tuple[Event, ...]]:
        """The speech alone, and where each clip lies in it."""
        random, clean = self._random, np.zeros(to_samples(SCENE_S), np.float32)
        kinds, shares = list(self._clips), np.array([_SHARES[kind] for kind in self._clips])
        events = []
        at = next_trigger_at = to_samples(random.uniform(0, 1))
        for kind in (kinds[index] for index in random.choice(len(kinds), _TRIES, p=shares / shares.sum())):
            clip = self._clips[kind][random.integers(len(self._clips[kind]))]
            # A change of speed moves the pitch and formants too, which makes a new talker of an old one.
            samples = soxr.resample(clip.samples, SAMPLE_RATE * random.uniform(0.85, 1.2), SAMPLE_RATE, "LQ")
            start = max(at, next_trigger_at) if kind == Kind.TRIGGER else at
            end = start + len(samples)
            if end + _AFTER_TRIGGER_SAMPLES * (kind == Kind.TRIGGER) > len(clean):
                continue
            clean[start:end] = samples * 10 ** (random.uniform(-6, 0) / 20)
            events.append(Event(kind, clip.text, clip.voice, start / SAMPLE_RATE, end / SAMPLE_RATE))
            # Some clips run straight on, as a wake word does inside a sentence or into a command.
            at = end + to_samples(random.uniform(0, 0.05) if random.random() < 0.3 else random.uniform(0.1, 1.2))
            if kind == Kind.TRIGGER:
                next_trigger_at = end + _AFTER_TRIGGER_SAMPLES
        return clean, tuple(events)
