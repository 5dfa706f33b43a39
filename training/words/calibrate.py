"""Setting a word's threshold on the dataset's held-out scenes, through the very stages that will listen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asr.audio.pcm import SAMPLE_RATE, Reblocker
from asr.progress import track
from training.data.wake_dataset import Kind, Scene
from training.words.task import read_scene
from wakeword.spotter import Spotter
from wakeword.word import BLOCK_SAMPLES, TrainedWord

# Chosen on other words, said by real people, against hours of real speech. A dataset is too small to show a
# false alarm every few hours, so it can raise this but never lower it.
DEFAULT_THRESHOLD = 0.5
_MAX_THRESHOLD = 0.95
_SOUND_ALIKES_ACCEPTED = 0.02
_FIRES_WITHIN_S = 0.75


@dataclass(frozen=True)
class Calibration:
    """The best score that each held-out clip drew."""

    triggers: list[float]
    sound_alikes: list[float]
    others: list[float]
    hours: float

    @property
    def threshold(self) -> float:
        needed = np.quantile([0, *self.sound_alikes], 1 - _SOUND_ALIKES_ACCEPTED, method="higher")
        return min(max(math.ceil(1000 * needed) / 1000, DEFAULT_THRESHOLD), _MAX_THRESHOLD)

    def __str__(self) -> str:
        found, accepted, alarms = (
            sum(score >= self.threshold for score in scores)
            for scores in (self.triggers, self.sound_alikes, self.others)
        )
        return (
            f"threshold {self.threshold:.3f}; in {60 * self.hours:.0f} min of held-out scenes it finds {found} of "
            f"{len(self.triggers)} triggers, accepts {accepted} of {len(self.sound_alikes)} sound-alikes, "
            f"and raises {alarms} other alarms"
        )


def calibrate(word: TrainedWord, folder: Path, scenes: Sequence[Scene]) -> Calibration:
    scores: dict[Kind, list[float]] = {kind: [] for kind in Kind}
    samples = 0
    for scene in track(scenes, "Calibrating"):
        audio, spotter = read_scene(folder, scene), Spotter([word])
        samples += len(audio)
        unclaimed = [each for block in Reblocker(BLOCK_SAMPLES).feed(audio) for each in spotter.hear(block)]
        # A trigger has first claim on a candidate, since the next clip may start before the detector fires.
        for kind in (Kind.TRIGGER, Kind.SOUND_ALIKE):
            for event in (event for event in scene.events if event.kind == kind):
                grace_s = _FIRES_WITHIN_S * (1.5 if kind == Kind.TRIGGER else 1)
                its = [each for each in unclaimed if event.start_s < each.time <= event.end_s + grace_s]
                unclaimed = [each for each in unclaimed if each not in its]
                scores[kind].append(max((each.score for each in its), default=0))
        scores[Kind.OTHER].append(max((each.score for each in unclaimed), default=0))
    return Calibration(scores[Kind.TRIGGER], scores[Kind.SOUND_ALIKE], scores[Kind.OTHER], samples / SAMPLE_RATE / 3600)
