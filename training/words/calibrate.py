"""Setting a trained word's thresholds, and finding what to expect of it, through the very stages that will listen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asr.audio.pcm import SAMPLE_RATE
from asr.progress import track
from training.data.wake_dataset import Kind, Scene
from training.words.task import read_scene
from wakeword.evaluation import events
from wakeword.words.card import Card
from wakeword.words.evidence import DEFAULT_ALARMS_PER_HOUR, DEFAULT_SENSITIVITY
from wakeword.words.word import Word

_THRESHOLD = 1 - DEFAULT_SENSITIVITY
# The shipped scales come from hours of real speech. Minutes of scenes can show that a word needs more care than
# most, but never that it needs less.
_RAISES = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
# Synthetic voices are easier to hear than people, so each miss among them stands for several.
_MISS_COST = 4.0
_COST_OF_A_RAISE = 0.15
_COST_OF_AN_ALARM_AN_HOUR = 0.005
_FIRES_WITHIN_S = 0.75


@dataclass(frozen=True)
class Calibration:
    """The best score that each held-out clip drew."""

    triggers: list[float]
    sound_alikes: list[float]
    others: list[float]
    hours: float

    @property
    def raised_by(self) -> float:
        return min(_RAISES, key=self._cost)

    def _counts(self, raised_by: float) -> list[int]:
        kinds = self.triggers, self.sound_alikes, self.others
        return [sum(score >= _THRESHOLD + raised_by for score in kind) for kind in kinds]

    def _cost(self, raised_by: float) -> float:
        found, accepted, alarms = self._counts(raised_by)
        return (
            _MISS_COST * (1 - found / len(self.triggers))
            + accepted / max(len(self.sound_alikes), 1)
            + _COST_OF_AN_ALARM_AN_HOUR * alarms / self.hours
            + _COST_OF_A_RAISE * raised_by
        )

    def __str__(self) -> str:
        found, accepted, alarms = self._counts(self.raised_by)
        return (
            f"finds {found} of {len(self.triggers)} triggers, accepts {accepted} of {len(self.sound_alikes)} "
            f"sound-alikes and raises {alarms} other alarms"
        )


def calibrate(word: Word, folder: Path, scenes: Sequence[Scene]) -> Card:
    card, alone = word.card, _try(word, folder, scenes, verify=False)
    report = f"with no verifier it {alone}"
    if verification := card.verification:
        verified = _try(word, folder, scenes, verify=True)
        verification = replace(verification, scale=verification.scale.shifted(-verified.raised_by))
        report = f"verified by {verification.model} it {verified}; {report}"
    report = (
        f"In {60 * alone.hours:.0f} min of harsh held-out scenes, {report}. "
        f"A typical word raises a false alarm in about {1 / DEFAULT_ALARMS_PER_HOUR:.0f} hours of unbroken speech."
    )
    return replace(card, alone=card.alone.shifted(-alone.raised_by), verification=verification, report=report)


def _try(word: Word, folder: Path, scenes: Sequence[Scene], *, verify: bool) -> Calibration:
    scores: dict[Kind, list[float]] = {kind: [] for kind in Kind}
    samples = 0
    for scene in track(scenes, "Calibrating"):
        audio = read_scene(folder, scene)
        samples += len(audio)
        unclaimed = list(events(word, [audio], verify=verify, least_score=_THRESHOLD))
        # A trigger has first claim on a candidate, since the next clip may start before the detector fires.
        for kind in (Kind.TRIGGER, Kind.SOUND_ALIKE):
            for event in (event for event in scene.events if event.kind == kind):
                grace_s = _FIRES_WITHIN_S * (1.5 if kind == Kind.TRIGGER else 1)
                its = [each for each in unclaimed if event.start_s < each.time_s <= event.end_s + grace_s]
                unclaimed = [each for each in unclaimed if each not in its]
                scores[kind].append(max((each.score for each in its), default=-np.inf))
        scores[Kind.OTHER].append(max((each.score for each in unclaimed), default=-np.inf))
    return Calibration(scores[Kind.TRIGGER], scores[Kind.SOUND_ALIKE], scores[Kind.OTHER], samples / SAMPLE_RATE / 3600)
