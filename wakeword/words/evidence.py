"""Weighing what the stages found into one score that means the same for every word."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

DEFAULT_SENSITIVITY = 0.5
# False alarms in an hour of dense speech at the default; each third of sensitivity multiplies them by ten.
DEFAULT_ALARMS_PER_HOUR = 0.15
DECADES = 3

# These give stored weights their meaning, so a change to them needs a new word format.
_MAX_MARGIN = 7.0
_USUAL_PHONEMES = 7
# A longer phrase could afford a still lower threshold in ordinary speech, but would then fire on its own half.
_AMPLE_PHONEMES = 9
_WORST_TEXT_NATS = -25.0


@dataclass(frozen=True)
class Evidence:
    """A stage that has not been asked yet counts as wholly convinced, so a score only falls as stages answer."""

    phonemes: int  # how many the phrase has
    margin: float  # how far the word GRU's logit passed its gate
    listener: float  # how well the phrase fits the listener's phonemes, in nats
    sounds: float = 0.0  # how well it fits the verifier's
    text: float = 0.0  # the log-probability that the verifier writes it
    doubt: float = 0.0  # the verifier's, that this is speech at all

    def terms(self) -> dict[str, float]:
        """Evidence against counts by its root: an accent can put one stage far off."""
        return {
            "bias": 1.0,
            "length": math.log(min(self.phonemes, _AMPLE_PHONEMES) / _USUAL_PHONEMES),
            "margin": min(self.margin, _MAX_MARGIN),
            "listener": _softened(self.listener),
            "sounds": _softened(self.sounds),
            "text": _softened(max(self.text, _WORST_TEXT_NATS)),
            "doubt": -self.doubt,
        }


def _softened(nats: float) -> float:
    return 1 - math.sqrt(1 - min(nats, 0))


@dataclass(frozen=True)
class Scale:
    """A detection needs a score of 1 - sensitivity. Scores go on past 0 and 1."""

    weights: Mapping[str, float]  # for `Evidence.terms`; a stage without one is skipped

    def score(self, evidence: Evidence) -> float:
        terms = evidence.terms()
        return sum(weight * terms[name] for name, weight in self.weights.items())

    def shifted(self, by: float) -> Self:
        return type(self)({**self.weights, "bias": round(self.weights["bias"] + by, 4)})

    @classmethod
    def restore(cls, weights: Mapping[str, float]) -> Self:
        """Rebuild a stored scale, raising KeyError or ValueError for one that could not score."""
        scale = cls({name: float(weight) for name, weight in dict(weights).items()})
        if not math.isfinite(scale.weights["bias"] + scale.score(Evidence(1, 1, -1))):
            raise ValueError(weights)
        return scale
