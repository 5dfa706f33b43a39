"""A word to listen for: shipped, typed, or trained.

A trained word is one ONNX file that stands alone: the listener that it was trained on, with its card as metadata.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from asr.errors import AuricleError
from asr.runtime import Graph
from wakeword.phonetics.phrase import Phrase, spoken_words
from wakeword.words import shipped
from wakeword.words.card import Card
from wakeword.words.listener import BLOCK_SAMPLES, Listener

CARD_KEY = "auricle.card"
_MAX_FILE_BYTES = 100_000_000


def shipped_phrases() -> list[str]:
    return [path.stem.replace("_", " ") for path in sorted(shipped.WORDS.glob("*.json"))]


def _names_a_file(word: str) -> bool:
    """Even a mistyped one, which must not be listened for as a phrase."""
    exists = (Path(word).suffix[1:].isalpha() or "/" in word) and os.path.exists(word)  # noqa: PTH110  (never raises)
    return bool(exists or re.search(r"(?i)^[.~]*/|\\|\.(on+x?|tflite|ppn|pt|json|wav)$", word))


@dataclass(frozen=True, eq=False)
class Word:
    """Holds no stream's state, so any number of detectors can share one."""

    card: Card
    graph: Graph

    @property
    def name(self) -> str:
        return self.card.phrase.text

    @classmethod
    def find(cls, word: str | Path) -> Self:
        """A trained word by its file's path, which ends in .onnx; anything else is a phrase."""
        if isinstance(word, Path) or word.lower().endswith(".onnx"):
            return cls.open(Path(word))
        if not Phrase.gives_phonemes(word) and _names_a_file(word):
            raise AuricleError(f"{word}: not a phrase, and a word's file is the .onnx that `wakeword train` writes")
        return cls.typed(word)

    @classmethod
    def typed(cls, text: str) -> Self:
        """The shipped word with this phrase and pronunciation, if there is one; else a word made on the spot."""
        if (name := " ".join(spoken_words(text))) in shipped_phrases():
            card = Card.loads((shipped.WORDS / f"{name.replace(' ', '_')}.json").read_bytes())
            if not Phrase.gives_phonemes(text) or card.phrase == Phrase.parse(text):
                return cls(card, shipped.listener())
        phrase = Phrase.parse(text)
        phrase.require_reliable()
        return cls(shipped.typed_card(phrase), shipped.listener())

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise AuricleError("far too large to be a word")
            # From bytes, so that the file cannot name other files as its weights.
            return cls._tried(Graph(path.read_bytes()))
        except OSError as error:
            raise AuricleError(f"{path}: {error.strerror}") from error
        except AuricleError as error:
            raise AuricleError(f"{path}: {error}") from error

    @classmethod
    def _tried(cls, graph: Graph) -> Self:
        try:
            card = Card.loads(graph.metadata[CARD_KEY])
            listener = Listener(graph, card.filters[None])
            for _ in range(4):
                listener.hear(np.zeros(BLOCK_SAMPLES, np.float32))
        except AuricleError:
            raise
        except Exception as error:  # onnxruntime's exceptions share no narrower base.
            raise AuricleError("not a word made by `wakeword train`, or a damaged one") from error
        return cls(card, graph)
