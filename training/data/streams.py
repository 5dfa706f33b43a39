"""Batches of continuous audio, cut from a speech set: utterances and pauses, as a microphone would hear them."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torchaudio.transforms import Resample

from asr.audio.pcm import to_samples
from training.data.augment import Acoustics, Dice
from training.data.speech_set import Clip, SpeechSet

STREAM_SAMPLES = to_samples(20.48)
# Playing at speed / 20 moves the pitch and formants, which makes new talkers.
_SPEEDS = range(17, 25)
_POOL_ROWS = 3000

Example = TypeVar("Example")


class Streams:
    def __init__(self, speech_set: SpeechSet, device: torch.device, seed: int) -> None:
        self.speech = torch.from_numpy(speech_set.speech).to(device)
        self.random = random.Random(seed)
        self.dice = Dice(seed, device)
        noise = torch.from_numpy(speech_set.noise).to(device) / 32768
        self.acoustics = Acoustics(noise, torch.from_numpy(speech_set.rooms).to(device), self.dice)
        self._resamplers = {speed: Resample(speed, 20).to(device) for speed in _SPEEDS}

    def samples(self, clip: Clip) -> Tensor:
        return self.speech[clip.start : clip.start + clip.length]

    def draw(self, clips: Sequence[Clip], rows: int, mean_pause_s: float) -> tuple[Tensor, list[list[Clip]]]:
        """Clean audio, (rows, STREAM_SAMPLES), and the clips that each row holds, in order."""
        speed = self.random.choice(_SPEEDS)
        length = STREAM_SAMPLES * speed // 20
        audio = self.speech.new_zeros(rows, length)
        contents: list[list[Clip]] = []
        for row in audio:
            contents.append([])
            at = to_samples(self.random.uniform(0, mean_pause_s))
            for clip in self.random.choices(clips, k=10):
                # The network needs a moment after the last word in which to say that it heard it.
                if at + clip.length + to_samples(0.2) <= length:
                    row[at : at + clip.length] = self.samples(clip)
                    contents[-1].append(clip)
                    at += clip.length + to_samples(self.random.expovariate(1 / mean_pause_s))
        return self._resamplers[speed](audio / 32768), contents

    def replay(self, make: Callable[[], list[Example]], rows: int, uses: int) -> Iterator[list[Example]]:
        """Endless batches in which each example made comes up about `uses` times, far apart.

        On a CPU, making audio costs more than learning from it.
        """
        pool: deque[Example] = deque(maxlen=_POOL_ROWS)
        owed = 0.0
        while True:
            owed += rows / uses
            while owed > 0 or len(pool) < rows:
                pool.extend(made := make())
                owed -= len(made)
            yield self.random.sample(pool, rows)
