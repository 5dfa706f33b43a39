"""Misses against false alarms, at every sensitivity from one pass over the audio."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.audio.files import AudioFile
from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples
from asr.pictures import save_picture
from wakeword.detector import CLOSING_SILENCE, REST_S
from wakeword.stages.spotter import Spotter
from wakeword.words.listener import BLOCK_SAMPLES
from wakeword.words.word import Word


class Event(NamedTuple):
    time_s: float
    score: float


def events(word: Word, chunks: Iterable[Samples], *, verify: bool, least_score: float = 0) -> Iterator[Event]:
    """All that would fire at the highest sensitivity."""
    spotter, blocks = Spotter([word], least_score, verify=verify), Reblocker(BLOCK_SAMPLES)
    for chunk in chain(chunks, [CLOSING_SILENCE]):
        for block in blocks.feed(chunk):
            yield from (Event(each.detection.time, each.score) for each in spotter.hear(block) if not each.dropped_by)


def firings(found: Iterable[Event], threshold: float) -> Iterator[Event]:
    """Those that reach the threshold. A detector rests after firing, so that one sound is one alarm."""
    last_s = -math.inf
    for event in found:
        if event.score >= threshold and event.time_s - last_s > REST_S:
            last_s = event.time_s
            yield event


@dataclass(frozen=True)
class Curve:
    positives: Sequence[float]  # each clip's best score
    negatives: Sequence[Sequence[Event]]  # each recording's events
    hours: float

    def missed(self, threshold: float) -> int:
        return sum(score < threshold for score in self.positives)

    def alarms(self, threshold: float) -> int:
        return sum(1 for recording in self.negatives for _ in firings(recording, threshold))

    def thresholds(self) -> Iterator[float]:
        """From the highest down, each just too high for one more false alarm."""
        scores = {event.score for recording in self.negatives for event in recording}
        yield from (math.nextafter(score, math.inf) for score in sorted(scores, reverse=True))
        yield -1e9  # Still above a clip that drew no candidate.

    def threshold_for(self, alarms: int) -> float:
        """The lowest that allows no more."""
        best = math.inf
        for threshold in self.thresholds():
            if self.alarms(threshold) > alarms:
                break
            best = threshold
        return best


class Trial(NamedTuple):
    """One word tried on one recording."""

    path: Path
    events: list[Event]
    hours: float

    @property
    def best_score(self) -> float:
        return max((event.score for event in self.events), default=-math.inf)


def try_on(word: Word, path: Path, *, verify: bool) -> Trial:
    samples = 0

    def counted(chunks: Iterable[Samples]) -> Iterator[Samples]:
        nonlocal samples
        for chunk in chunks:
            samples += len(chunk)
            yield chunk

    with AudioFile(path) as file:
        found = list(events(word, counted(file), verify=verify))
    return Trial(path, found, samples / SAMPLE_RATE / 3600)


def plot(panels: Mapping[str, Mapping[str, Curve]], path: Path, most_alarms: int = 30) -> None:
    """A panel for each title, with a line for each of its curves."""
    from matplotlib.figure import Figure

    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(2 + 3.2 * columns, 1 + 2.6 * rows), layout="constrained")
    for axes, (title, curves) in zip(figure.subplots(rows, columns, squeeze=False).flat, panels.items(), strict=False):
        for name, curve in curves.items():
            alarms = np.arange(most_alarms + 1)
            missed = np.array([curve.missed(curve.threshold_for(count)) for count in alarms.tolist()])
            axes.step(alarms / curve.hours, 100 * missed / len(curve.positives), where="post", label=name)
        axes.set_title(title, parse_math=False)
        axes.set(xlabel="false alarms an hour", ylabel="missed, %", xlim=0, ylim=0)
        axes.grid(alpha=0.3)
    figure.axes[0].legend(fontsize="small")
    save_picture(figure, path)
