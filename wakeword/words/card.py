"""All that makes one word itself: what a trained file holds beside the listener."""

import base64
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from asr.audio.pcm import Floats
from asr.files import require_readable
from asr.models.checkpoint import MODEL_NAMES
from wakeword.phonetics.phrase import Phrase
from wakeword.words.evidence import Scale

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Verification:
    model: str  # a size of Whisper
    language: str
    spellings: tuple[str, ...]
    scale: Scale


@dataclass(frozen=True, eq=False)
class Card:
    phrase: Phrase
    listener: str  # a digest of the graph whose output the filters take
    filters: Floats
    gate: float  # the GRU's logit from which the later stages are asked
    alone: Scale  # for listening without a verifier
    verification: Verification | None
    report: str = ""  # what its training found

    def dumps(self) -> str:
        filters = {
            "shape": self.filters.shape,
            "float16": base64.b64encode(self.filters.astype("<f2").tobytes()).decode(),
        }
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self), "filters": filters}, indent=1)

    @classmethod
    def loads(cls, text: str | bytes) -> Self:
        """Raises ValueError, LookupError or TypeError for anything else than a card."""
        card = json.loads(text)
        require_readable(card["format_version"], FORMAT_VERSION, "this word")
        filters = np.frombuffer(base64.b64decode(card["filters"]["float16"]), "<f2").reshape(card["filters"]["shape"])
        if not np.isfinite([*filters.flat, card["gate"]]).all():
            raise ValueError("filters")
        return cls(
            Phrase.restore(**card["phrase"]),
            str(card["listener"]),
            filters.astype(np.float32),
            float(card["gate"]),
            Scale.restore(**card["alone"]),
            _verification(**card["verification"]) if card["verification"] else None,
            str(card["report"]),
        )


def _verification(model: str, language: str, spellings: list[str], scale: dict[str, Any]) -> Verification:
    # A word file must not be able to make its user download something arbitrary.
    if model not in MODEL_NAMES or not spellings:
        raise ValueError(model)
    return Verification(model, str(language), tuple(map(str, spellings)), Scale.restore(**scale))
