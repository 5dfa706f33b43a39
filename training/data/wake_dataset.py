"""A wake-word dataset on disk (WAV scenes and a manifest of word times), and the labels that come from it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import numpy as np

from asr.audio.pcm import STEP_S, Floats
from asr.errors import AuricleError
from asr.files import require_readable
from wakeword.phonetics.phrase import Phrase
from wakeword.words.shipped import ENGLISH_VERIFIER, MULTILINGUAL_VERIFIER

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

# One step at the word's end would be too rare a target to learn from, so the label stays on for a while.
LABEL_WIDTH_S = 0.32
# Firing a little early or late is no error: those steps carry no loss.
_FREE_BEFORE_S = 0.2
_FREE_AFTER_S = 0.24


class Kind(StrEnum):
    TRIGGER = "trigger"
    SOUND_ALIKE = "sound-alike"
    OTHER = "other"


@dataclass(frozen=True)
class Event:
    kind: Kind
    text: str
    voice: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Scene:
    path: str  # relative to the dataset's folder
    held_out: bool  # made only of clips that no training scene uses
    events: tuple[Event, ...]


@dataclass(frozen=True)
class Wording:
    """How the phrase is said, and which size of Whisper can verify it, if any."""

    phrase: Phrase
    verifier: str | None
    language: str
    spellings: tuple[str, ...]


@dataclass(frozen=True)
class WakeDataset:
    wording: Wording
    scenes: tuple[Scene, ...]

    def save(self, folder: Path) -> None:
        manifest = {"format_version": FORMAT_VERSION, **asdict(self)}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, ensure_ascii=False), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not path.is_file():
            raise AuricleError(f"{folder}: it has no {MANIFEST}; make a dataset with training/synth_dataset.py")
        try:
            manifest = json.loads(path.read_bytes())
            require_readable(manifest["format_version"], FORMAT_VERSION, path)
            scenes = (
                Scene(
                    str(scene["path"]),
                    bool(scene["held_out"]),
                    tuple(_event(**each) for each in scene["events"]),
                )
                for scene in manifest["scenes"]
            )
            return cls(_wording(**manifest["wording"]), tuple(scenes))
        except (ValueError, LookupError, TypeError) as error:
            raise AuricleError(f"{path}: not a valid manifest ({error!r})") from error


def _wording(phrase: dict[str, Any], verifier: str | None, language: str, spellings: list[str]) -> Wording:
    if verifier not in (None, ENGLISH_VERIFIER, MULTILINGUAL_VERIFIER) or (verifier and not spellings):
        raise ValueError(verifier)
    return Wording(Phrase.restore(**phrase), verifier, str(language), tuple(map(str, spellings)))


def _event(kind: str, text: str, voice: str, start_s: float, end_s: float, **_notes: object) -> Event:
    if not 0 <= float(start_s) <= float(end_s) < math.inf:
        raise ValueError(f"an event from {start_s} to {end_s} s")
    return Event(Kind(kind.lower()), text, voice, float(start_s), float(end_s))


def widened_labels(events: Sequence[Event], steps: int) -> tuple[Floats, Floats]:
    """Each step's label and loss weight, both 0 or 1. A step's time is that of its last sample."""
    ends_s = np.array([event.end_s for event in events if event.kind == Kind.TRIGGER])
    since_end_s = (np.arange(1, steps + 1)[:, None] * STEP_S - ends_s).round(6)
    labels = ((since_end_s > 0) & (since_end_s <= LABEL_WIDTH_S)).any(axis=1)
    free = ((since_end_s > -_FREE_BEFORE_S) & (since_end_s <= LABEL_WIDTH_S + _FREE_AFTER_S)).any(axis=1)
    return labels.astype(np.float32), (labels | ~free).astype(np.float32)
