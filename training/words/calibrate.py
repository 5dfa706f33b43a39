"""Setting a word's threshold on the dataset's held-out scenes, through the very stages that will listen."""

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
_THRESHOLDS = np.arange(DEFAULT_THRESHOLD, 0.91, 0.05).round(2).tolist()
# Accepting one sound-alike in a hundred is taken to be half as bad as missing one trigger in a hundred.
_SOUND_ALIKE_COST = 0.5
_COST_OF_AN_ALARM_AN_HOUR = 0.01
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
        return min(_THRESHOLDS, key=self._cost)

    def _counts(self, threshold: float) -> list[int]:
        return [sum(score >= threshold for score in kind) for kind in (self.triggers, self.sound_alikes, self.others)]

    def _cost(self, threshold: float) -> float:
        found, accepted, alarms = self._counts(threshold)
        confusion = _SOUND_ALIKE_COST * accepted / max(len(self.sound_alikes), 1)
        return 1 - found / len(self.triggers) + confusion + _COST_OF_AN_ALARM_AN_HOUR * alarms / self.hours

    def __str__(self) -> str:
        found, accepted, alarms = self._counts(self.threshold)
        return (
            f"threshold {self.threshold:.2f}; in {60 * self.hours:.0f} min of held-out scenes it finds {found} of "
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
