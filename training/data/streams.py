"""Batches of continuous audio, cut from a speech set: utterances and pauses, as a microphone would hear them."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor
from torchaudio.transforms import Resample

from asr.audio.pcm import to_samples
from training.data.augment import Acoustics, Dice
from training.data.speech_set import SpeechSet

STREAM_SAMPLES = to_samples(20.48)
# Playing at speed / 20 moves the pitch and formants, which makes new talkers.
_SPEEDS = range(17, 25)
# A few barks, cries and tunes must stand for all that are not speech.
_NOISE_SPEEDS = (14, 17, 20, 24)
_NOISE_CHUNK_SAMPLES = to_samples(60)
_POOL_ROWS = 3000
_TRIES = 14


class Span(Protocol):
    """A stretch of a speech set's samples."""

    @property
    def start(self) -> int: ...
    @property
    def length(self) -> int: ...


Example = TypeVar("Example")
AnySpan = TypeVar("AnySpan", bound=Span)


class Placed(NamedTuple, Generic[AnySpan]):
    clip: AnySpan
    at: float  # the sample of the stream at which it starts
    scale: float  # its length in the stream, over its own


class Streams:
    """A batch has `rows` streams. On a CPU, making audio costs more than learning from it, so each has `uses`."""

    def __init__(self, speech_set: SpeechSet, device: torch.device, *, rows: int, uses: int = 1, seed: int = 0) -> None:
        self.speech = torch.from_numpy(speech_set.speech).to(device)
        self.rows, self._uses = rows, uses
        self.random = random.Random(seed)
        self.dice = Dice(seed, device)
        self._resamplers = {speed: Resample(speed, 20).to(device) for speed in {*_SPEEDS, *_NOISE_SPEEDS}}
        chunks = (torch.from_numpy(speech_set.noise).to(device) / 32768).split(_NOISE_CHUNK_SAMPLES)
        noise = torch.cat([self._resamplers[speed](chunk) for speed in _NOISE_SPEEDS for chunk in chunks])
        self.acoustics = Acoustics(noise, torch.from_numpy(speech_set.rooms).to(device), self.dice)

    def samples(self, clip: Span) -> Tensor:
        return self.speech[clip.start : clip.start + clip.length]

    def draw(
        self,
        clips: Sequence[AnySpan],
        rows: int,
        mean_pause_s: float,
        samples: int = STREAM_SAMPLES,
        margin_s: float = 0.2,
    ) -> tuple[Tensor, list[list[Placed[AnySpan]]]]:
        """Clean audio, (rows, samples), and the clips that each row holds, in order.

        The margin after the last word gives a causal network a moment in which to say that it heard it.
        """
        speed = self.random.choice(_SPEEDS)
        length, scale = samples * speed // 20, 20 / speed
        audio = self.speech.new_zeros(rows, length)
        contents: list[list[Placed[AnySpan]]] = []
        for row in audio:
            contents.append([])
            at = to_samples(self.random.uniform(0, mean_pause_s))
            for clip in self.random.choices(clips, k=_TRIES):
                if at + clip.length + to_samples(margin_s) <= length:
                    row[at : at + clip.length] = self.samples(clip)
                    contents[-1].append(Placed(clip, at * scale, scale))
                    at += clip.length + to_samples(self.random.expovariate(1 / mean_pause_s))
        return self._resamplers[speed](audio / 32768), contents

    def replay(self, make: Callable[[int], list[Example]]) -> Iterator[list[Example]]:
        """Endless batches in which each example that `make(count)` gives comes up about `uses` times, far apart."""
        pool: deque[Example] = deque(maxlen=_POOL_ROWS)
        owed = 0.0
        while True:
            owed += self.rows / self._uses
            while owed > 0 or len(pool) < self.rows:
                pool.extend(made := make(max(self.rows // 2, 2)))
                owed -= len(made)
            yield self.random.sample(pool, self.rows)
