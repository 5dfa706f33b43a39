"""Cutting a stream into utterances that fit the recognizer's window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.audio.pcm import NO_SAMPLES, SAMPLE_RATE, STEP_S, STEP_SAMPLES, Floats, Reblocker, Samples
from asr.errors import AuricleError
from asr.segmenter.voice import LOOK_AHEAD_STEPS, VoiceDetector

# Low, because dropping speech is worse than passing noise on.
SPEECH_THRESHOLD = 0.25

MARGIN_STEPS = round(0.4 / STEP_S)
_QUIET_STEPS = round(0.44 / STEP_S)


@dataclass(frozen=True)
class Utterance:
    first_step: int
    samples: Samples
    speech: Floats  # the probability of speech in each step
    is_whole: bool = False  # all of a recording so brief that it was surely made to hold a word

    @property
    def start_s(self) -> float:
        return self.first_step * STEP_S

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / SAMPLE_RATE

    @cached_property
    def voiced(self) -> np.ndarray:
        """The steps that hold speech."""
        return np.flatnonzero(self.speech > SPEECH_THRESHOLD)

    def part(self, start: int, end: int | None = None) -> "Utterance":
        samples = self.samples[start * STEP_SAMPLES : None if end is None else end * STEP_SAMPLES]
        return Utterance(self.first_step + start, samples, self.speech[start:end])

    def quietest_step(self, start: int, end: int) -> int:
        """The middle of the clearest pause in a range, or failing any, of the softest moment."""
        power = self.samples[start * STEP_SAMPLES : end * STEP_SAMPLES].reshape(-1, STEP_SAMPLES).var(axis=1)
        noisiness = self.speech[start:end] + 0.02 * np.log(power + 1e-10)
        return start + _QUIET_STEPS // 2 + int(np.convolve(noisiness, np.hanning(_QUIET_STEPS), "valid").argmin())


@dataclass(frozen=True)
class Cuts:
    """Where utterances end. The defaults suit files, for which nobody is waiting."""

    pause_s: float = 1.4
    longest_s: float = 28.0
    block_steps: int = 50  # how much audio gathers before it is judged


FILE_CUTS = Cuts()


class Segmenter:
    """Ends an utterance at a long pause, or at the quietest point when none comes. Its memory stays flat."""

    def __init__(self, cuts: Cuts = FILE_CUTS) -> None:
        self._pause_steps, self._max_steps = round(cuts.pause_s / STEP_S), round(cuts.longest_s / STEP_S)
        self._tail_steps = min(MARGIN_STEPS, self._pause_steps // 2)
        self._blocks = Reblocker(cuts.block_steps * STEP_SAMPLES)
        self._voice = VoiceDetector()
        self._held = Utterance(0, NO_SAMPLES, np.zeros(0, np.float32))

    @property
    def under_way(self) -> Utterance | None:
        """All that has been heard of an utterance that has begun and not ended."""
        return self._held if len(self._held.voiced) else None

    @property
    def ending(self) -> Utterance | None:
        """Once a pause has begun, the very utterance that will come out if the pause lasts."""
        if not len(voiced := self._held.voiced):
            return None
        end = self._end_after(voiced[-1])
        return self._held.part(0, end) if end <= len(self._held.speech) else None

    def feed(self, samples: Samples) -> Iterator[Utterance]:
        for block in self._blocks.feed(samples):
            self._hold(block, self._voice.feed(block))
            yield from self._release()

    def flush(self) -> Iterator[Utterance]:
        rest = self._blocks.remainder
        silence = np.zeros(-len(rest) % STEP_SAMPLES + LOOK_AHEAD_STEPS * STEP_SAMPLES, np.float32)
        speech = self._voice.feed(np.concatenate([rest, silence]))
        self._hold(rest, np.concatenate([speech, np.zeros(self._pause_steps, np.float32)]))
        yield from self._release()

    def _hold(self, samples: Samples, speech: Floats) -> None:
        held = self._held
        self._held = Utterance(
            held.first_step, np.concatenate([held.samples, samples]), np.concatenate([held.speech, speech])
        )

    def _end_after(self, last_voiced: int) -> int:
        return int(last_voiced) + 1 + self._tail_steps

    def _release(self) -> Iterator[Utterance]:
        while True:
            voiced = self._held.voiced
            first = voiced[0] if len(voiced) else len(self._held.speech)
            held = self._held = self._held.part(max(int(first) - MARGIN_STEPS, 0))
            voiced = held.voiced
            before_pauses = voiced[np.diff(voiced, append=len(held.speech)) > self._pause_steps]
            if len(before_pauses) and before_pauses[0] < self._max_steps:
                end = self._end_after(before_pauses[0])
            elif len(held.speech) > self._max_steps + self._pause_steps:
                end = held.quietest_step(self._max_steps // 3, self._max_steps)
            else:
                return
            self._held = held.part(end)
            yield held.part(0, end)


def utterances(blocks: Iterable[Samples]) -> Iterator[Utterance]:
    """Segment a whole stream. If it breaks, what came before the break still comes out first."""
    segmenter = Segmenter()
    try:
        for block in blocks:
            yield from segmenter.feed(block)
    except AuricleError:
        yield from segmenter.flush()
        raise
    yield from segmenter.flush()
