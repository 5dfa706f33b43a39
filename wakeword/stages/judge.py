"""Taking one excitement of a word's GRU through the later stages, each only while a detection is still possible."""

from dataclasses import dataclass, replace
from enum import StrEnum

from asr.audio.pcm import STEP_S, STEP_SAMPLES, Floats, Samples
from wakeword.phonetics.phonemes import to_classes
from wakeword.stages.alignment import LAG_STEPS, locate
from wakeword.stages.verifier import load_verifier
from wakeword.words.card import Card
from wakeword.words.evidence import Evidence

# The last phoneme is looked for this far back.
_END_STEPS = 14
_LEAD_IN_STEPS = 3
_MIN_CLIP_STEPS = 12
# How far under its gate a GRU still raises a candidate.
SECOND_LOOK = 2.5
# How far short of a detection the score is without a verifier.
_PROMISING, _HOPELESS = 0.9, 1.15


class Stage(StrEnum):
    GRU = "the word GRU"
    LISTENER = "the listener's phonemes"
    SOUNDS = "the verifier's phonemes"
    TEXT = "the verifier's text"


@dataclass(frozen=True)
class Detection:
    """Times are seconds of the stream."""

    word: str
    start: float
    end: float
    time: float  # when it fired
    score: float  # from 0 to 1: it fires at sensitivities from 1 - score up


@dataclass(frozen=True)
class Candidate:
    """A detection, or a near miss."""

    detection: Detection
    score: float  # not held between 0 and 1
    evidence: Evidence
    dropped_by: Stage | None
    audio: Samples  # the few seconds up to its `time`

    @property
    def verdict(self) -> str:
        if not self.dropped_by:
            return f"detected, score {self.detection.score:.2f}"
        bound = "" if self.dropped_by == Stage.GRU else f", score at most {self.detection.score:.2f}"
        return f"dropped by {self.dropped_by}{bound}"


@dataclass(frozen=True)
class Moment:
    """The last few seconds of a stream."""

    audio: Samples
    phonemes: Floats  # the listener's log-probabilities, (steps, classes)
    time_s: float  # of their end


class Judge:
    def __init__(self, card: Card, least_score: float, *, verify: bool) -> None:
        self._card, self._least_score, self.gate = card, least_score, card.gate
        self._phonemes = to_classes(card.phrase.phonemes)
        self._verification = card.verification if verify else None
        self._scale = self._verification.scale if self._verification else card.alone
        if self._verification:
            load_verifier(self._verification.model).require_language(self._verification.language)

    def __call__(self, moment: Moment, logit: float, wariness: float) -> Candidate:
        """`wariness` raises the gate."""
        fit = locate(moment.phonemes, STEP_S, self._phonemes, _END_STEPS)
        first, steps = max(fit.first - LAG_STEPS, 0), len(moment.phonemes)
        origin_s = moment.time_s - steps * STEP_S
        evidence = Evidence(len(self._phonemes), logit - self.gate, fit.nats)
        dropped_by = self._screen(evidence, wariness)
        if not dropped_by:
            clip = moment.audio[max(min(first - _LEAD_IN_STEPS, steps - _MIN_CLIP_STEPS), 0) * STEP_SAMPLES :]
            evidence, dropped_by = self._verify(clip, evidence)
        score = self._scale.score(evidence)
        start_s, end_s = (round(origin_s + step * STEP_S, 2) for step in (first, fit.last + 1))
        detection = Detection(
            self._card.phrase.text, start_s, end_s, round(moment.time_s, 2), round(min(max(score, 0.0), 1.0), 3)
        )
        return Candidate(detection, score, evidence, dropped_by, moment.audio)

    def _verify(self, clip: Samples, evidence: Evidence) -> tuple[Evidence, Stage | None]:
        if not (asked := self._verification):
            return evidence, None
        verifier = load_verifier(asked.model)
        window = verifier.encode(clip)
        if "sounds" in self._scale.weights and verifier.model.has_head:
            evidence = replace(evidence, sounds=verifier.sounds(window, self._phonemes).nats)
            if self._fails(evidence):
                return evidence, Stage.SOUNDS
        if "text" in self._scale.weights:
            evidence = replace(evidence, text=verifier.text(window, asked.spellings, asked.language))
        if "doubt" in self._scale.weights and not self._fails(evidence):
            evidence = replace(evidence, doubt=verifier.doubt(window, asked.language))
        return evidence, Stage.TEXT if self._fails(evidence) else None

    def _screen(self, evidence: Evidence, wariness: float) -> Stage | None:
        """The listener's phonemes can make up for a GRU just under its gate, or spare the verifier a lost cause."""
        shortfall = self._least_score - self._card.alone.score(evidence)
        if evidence.margin < wariness and (evidence.margin < wariness - SECOND_LOOK or shortfall > _PROMISING):
            return Stage.GRU
        hopeless = "sounds" in self._scale.weights and shortfall > _HOPELESS
        return Stage.LISTENER if hopeless or self._fails(evidence) else None

    def _fails(self, evidence: Evidence) -> bool:
        return self._scale.score(evidence) < self._least_score
