"""A trained word: one ONNX file that stands alone.

Its graph takes samples through the listener and the word's GRU. Its metadata holds the card below, and a copy
of the GRU alone, so that words with the same listener can share one run of it.
"""

import base64
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from asr.audio.pcm import STEP_SAMPLES
from asr.errors import AuricleError
from asr.models.checkpoint import MODEL_NAMES
from asr.runtime import Graph
from wakeword.phonetics.dictionary import split_words
from wakeword.phonetics.phrase import Phrase

FORMAT_VERSION = 1
BLOCK_STEPS = 2
BLOCK_SAMPLES = BLOCK_STEPS * STEP_SAMPLES
CARD_KEY = "auricle.card"
HEAD_KEY = "auricle.head"
SHIPPED_WORDS = Path(__file__).with_name("words")


@dataclass(frozen=True)
class WordCard:
    phrase: Phrase
    listener: str  # a digest of its weights
    verifier: str  # a size of Whisper
    spellings: tuple[str, ...]
    gate: float  # the GRU's logit from which the verifier is asked
    threshold: float  # the score from which a candidate is a detection

    def dumps(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def loads(cls, text: str) -> Self:
        card = json.loads(text)
        if card["format_version"] > FORMAT_VERSION:
            raise AuricleError("it was made by a later release; upgrade auricle")
        # A word file must not be able to make its user download something arbitrary.
        if card["verifier"] not in MODEL_NAMES:
            raise ValueError(card["verifier"])
        return cls(
            Phrase.restore(**card["phrase"]),
            str(card["listener"]),
            card["verifier"],
            tuple(map(str, card["spellings"])),
            float(card["gate"]),
            float(card["threshold"]),
        )


class TrainedWord:
    """Holds no stream's state, so any number of detectors can share one."""

    def __init__(self, model: bytes) -> None:
        # From bytes, so that the file cannot name other files as its weights.
        self.graph = Graph(model)
        try:
            self.card = WordCard.loads(self.graph.metadata[CARD_KEY])
            self.head = Graph(base64.b64decode(self.graph.metadata[HEAD_KEY]))
        except (ValueError, LookupError, TypeError) as error:
            raise AuricleError("not a word made by `wakeword train`") from error

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            return cls(path.read_bytes())
        except OSError as error:
            raise AuricleError(f"{path}: {error.strerror}") from error
        except AuricleError as error:
            raise AuricleError(f"{path}: {error}") from error

    @classmethod
    def find(cls, word: str | Path) -> Self:
        """Open a shipped word by its phrase, or a trained one by its path."""
        if isinstance(word, Path) or word.lower().endswith(".onnx") or Path(word).is_file():
            return cls.open(Path(word))
        shipped = {path.stem: path for path in sorted(SHIPPED_WORDS.glob("*.onnx"))}
        if path := shipped.get("_".join(split_words(word))):
            return cls.open(path)
        raise AuricleError(
            f"{word!r} is not a shipped word ({', '.join(shipped)}): make it with `wakeword train`, and give the file"
        )
