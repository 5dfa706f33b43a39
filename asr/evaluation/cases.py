"""One evaluated example, and the verdict on a wrong one."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from asr.audio.pcm import Floats
from asr.metrics import word_errors

END_LABEL = "∎"


class Fault(StrEnum):
    SEARCH = "search"  # the model preferred the reference, and the search did not find it
    MODEL = "model"  # the model preferred the wrong output


@dataclass(frozen=True)
class Verdict:
    """Both scores are under the search's own objective. None stands for a text that could not be scored."""

    reference_score: float | None
    chosen_score: float | None

    @property
    def fault(self) -> Fault:
        if self.reference_score is None or self.chosen_score is None:
            return Fault.MODEL
        return Fault.SEARCH if self.reference_score > self.chosen_score else Fault.MODEL


class AttentionMap(NamedTuple):
    weights: Floats  # (rows, columns)
    rows: list[str]  # what was written
    columns: list[str]  # labels spread evenly over the source


@dataclass(frozen=True)
class Case:
    source: str
    reference: str
    hypothesis: str
    compared: tuple[str, str]  # the reference and the hypothesis, normalised
    verdict: Verdict | None = None  # None if the hypothesis is right
    audio: Path | None = None
    attention: tuple[AttentionMap, ...] = ()

    @cached_property
    def errors(self) -> int:
        return word_errors(*self.compared)
