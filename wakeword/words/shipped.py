"""What ships for all words: the listener, the phrase encoder, and the scales fitted on real speech."""

import hashlib
import json
import string
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from asr.audio.pcm import Floats
from asr.recognizer.tokens import ENGLISH
from asr.runtime import Graph
from wakeword.phonetics.phonemes import BLANK, SLOTS, to_classes
from wakeword.phonetics.phrase import Phrase
from wakeword.words.card import Card, Verification
from wakeword.words.evidence import Scale
from wakeword.words.gate import gate_for

MODELS = Path(__file__).with_name("models")
LISTENER_GRAPH = MODELS / "listener.onnx"
PHRASE_GRAPH = MODELS / "phrases.onnx"
SCALES = MODELS / "scales.json"
WORDS = Path(__file__).with_name("cards")

ALONE = "alone"
ENGLISH_VERIFIER = "tiny.en"
MULTILINGUAL_VERIFIER = "base"


@cache
def listener() -> Graph:
    return Graph(LISTENER_GRAPH)


@cache
def listener_digest() -> str:
    return hashlib.sha256(LISTENER_GRAPH.read_bytes()).hexdigest()[:16]


def typed_card(phrase: Phrase, verifier: str = ENGLISH_VERIFIER, scales: Mapping[str, Scale] | None = None) -> Card:
    """A word from its phonemes alone."""
    scales = scales or {name: Scale(weights) for name, weights in json.loads(SCALES.read_bytes()).items()}
    filters, verification = (
        typed_filters(phrase),
        Verification(verifier, ENGLISH, usual_spellings(phrase), scales[verifier]),
    )
    return Card(phrase, listener_digest(), filters, gate_for(filters), scales[ALONE], verification)


def usual_spellings(phrase: Phrase) -> tuple[str, ...]:
    return tuple(dict.fromkeys([string.capwords(phrase.text), phrase.text]))


def typed_filters(phrase: Phrase) -> Floats:
    slots = [*reversed(to_classes(phrase.phonemes)), *[BLANK] * SLOTS][:SLOTS]
    return _phrase_encoder().run({"slots": np.array([slots])})["filters"][0]


@cache
def _phrase_encoder() -> Graph:
    return Graph(PHRASE_GRAPH)
