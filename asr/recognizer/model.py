"""One Whisper checkpoint at work on one window of at most 30 s: encoding it, decoding it, scoring text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from asr.audio.pcm import SAMPLE_RATE, Floats, Samples
from asr.ctc.head import Head, Sounds
from asr.errors import AuricleError
from asr.models.architecture import MAX_TOKENS
from asr.models.store import DESCRIPTION_FILE
from asr.recognizer.decoder import Draft, WindowDecoder
from asr.recognizer.graphs import Branch, Encoded, WhisperGraphs
from asr.recognizer.padding import Padding, heard_positions
from asr.recognizer.tokens import Tokens
from asr.runtime import Hardware

# Far above any speaker's rate, so a hypothesis that gets there is looping. Some scripts take a token a byte.
_MAX_ENGLISH_TOKENS_PER_S = 12
_MAX_TOKENS_PER_S = 30
_SPARE_TOKENS = 16


@dataclass(frozen=True)
class Window:
    """An encoded clip."""

    encoded: Encoded
    length: int  # in samples
    head: Head | None

    @property
    def duration_s(self) -> float:
        return self.length / SAMPLE_RATE

    @cached_property
    def sounds(self) -> Sounds:
        return self._head().sound(self.encoded.states[:, self.encoded.owners[: heard_positions(self.length)]])

    @cached_property
    def letters(self) -> Floats:
        """The head's log-probabilities, (positions of 20 ms, letters)."""
        return self._head().spell(self.sounds)

    def _head(self) -> Head:
        if not self.head:
            raise AuricleError("this model has no CTC head")
        return self.head


class Model:
    """Holds no state between calls, so threads can share it."""

    def __init__(self, folder: Path, hardware: Hardware) -> None:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        self.digest: str = description["digest"]
        self.tokens = Tokens(
            folder / "tokenizer.json",
            multilingual=description["multilingual"],
            suppressed=description["suppress_tokens"],
        )
        self.graphs = WhisperGraphs(folder, description["alignment_heads"], hardware)
        self.padding = Padding()
        # Set for a checkpoint whose decoder is too weak to read without its head.
        self.head_weight: float | None = description.get("ctc_weight")
        self._head = Head(folder, hardware) if description["has_head"] else None

    @property
    def has_head(self) -> bool:
        return self._head is not None

    def encode(self, samples: Samples, padding: Padding | None = None) -> Window:
        padding = padding or self.padding
        encoded = self.graphs.encode(padding.lay_out(samples), *padding.merges(len(samples)))
        return Window(encoded, len(samples), self._head)

    def decoder(self, window: Window, prompt: Sequence[int], draft: Draft | None = None) -> WindowDecoder:
        return WindowDecoder(self.graphs, self.tokens, window.encoded, prompt, self.max_tokens(window, prompt), draft)

    def max_tokens(self, window: Window, prompt: Sequence[int]) -> int:
        rate = _MAX_TOKENS_PER_S if self.tokens.multilingual else _MAX_ENGLISH_TOKENS_PER_S
        return min(_SPARE_TOKENS + int(window.duration_s * rate), MAX_TOKENS - len(prompt))

    def predict(self, window: Window, prompt: Sequence[int], tokens: Sequence[int]) -> Floats:
        """In one pass, the log-probabilities of what follows the prompt and each of `tokens`."""
        given = [*prompt, *tokens]
        return self.graphs.decode(window.encoded, [Branch(given)], scored=range(len(prompt) - 1, len(given))).log_probs

    def identify(self, window: Window) -> dict[str, float]:
        """Each language's probability."""
        log_probs = self.predict(window, [self.tokens.start], [])[0, list(self.tokens.languages.values())]
        odds = np.exp(log_probs - log_probs.max())
        return dict(zip(self.tokens.languages, (odds / odds.sum()).tolist(), strict=True))
