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
from asr.recognizer.graphs import Decoded, Encoded, WhisperGraphs
from asr.recognizer.padding import Padding, heard_positions
from asr.recognizer.tokens import Tokens
from asr.runtime import Hardware
from asr.search import Indices, Step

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
        return self._head().sound(self.encoded.states[:, : heard_positions(self.length)])

    @cached_property
    def letters(self) -> Floats:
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
        self.tokens = Tokens(folder / "tokenizer.json", multilingual=description["multilingual"])
        self.graphs = WhisperGraphs(folder, description["alignment_heads"], hardware)
        self.suppressed = np.array([t for t in description["suppress_tokens"] if t < self.tokens.end], np.int64)
        self.padding = Padding()
        self._head = Head(folder, hardware) if description["has_head"] else None

    @property
    def has_head(self) -> bool:
        return self._head is not None

    def encode(self, samples: Samples, padding: Padding | None = None) -> Window:
        return Window(self.graphs.encode((padding or self.padding).lay_out(samples)), len(samples), self._head)

    def sound(self, window: Window) -> Floats:
        """The head's log-probabilities of phonemes, (positions of 20 ms, phonemes)."""
        return window.sounds.phonemes

    def spell(self, window: Window) -> Floats:
        """The head's log-probabilities of letters, (positions of 20 ms, letters)."""
        return window.letters

    def decoder(self, window: Window, prompt: Sequence[int]) -> "WindowDecoder":
        return WindowDecoder(self, window, prompt)

    def predict(self, window: Window, prompt: Sequence[int], tokens: Sequence[int]) -> Floats:
        """In one pass, the log-probabilities of what follows the prompt and each of `tokens`."""
        given = np.array([[*prompt, *tokens]])
        return self.graphs.decode(window.encoded, given, range(len(prompt) - 1, given.shape[1])).log_probs[0]

    def identify(self, window: Window) -> dict[str, float]:
        """Each language's probability."""
        log_probs = self.predict(window, [self.tokens.start], [])[0, list(self.tokens.languages.values())]
        odds = np.exp(log_probs - log_probs.max())
        return dict(zip(self.tokens.languages, (odds / odds.sum()).tolist(), strict=True))


class WindowDecoder:
    """An `asr.search.Decoder` that writes the text of one window."""

    def __init__(self, model: Model, window: Window, prompt: Sequence[int]) -> None:
        self._model = model
        self._audio = window.encoded
        self.end = model.tokens.end
        rate = _MAX_TOKENS_PER_S if model.tokens.multilingual else _MAX_ENGLISH_TOKENS_PER_S
        self.token_limit = MAX_TOKENS - len(prompt)
        self.max_tokens = min(_SPARE_TOKENS + int(window.duration_s * rate), self.token_limit)
        scored = [prompt.index(model.tokens.start), len(prompt) - 1]
        self._first = model.graphs.decode(self._audio, np.array([prompt]), scored)
        self._past = self._first.past
        self._hypotheses = 1
        no_speech = float(np.exp(self._first.log_probs[0, 0, model.tokens.no_speech]))
        # How much it wants to open a bracket, for "(speaking in French)" or "[Music]".
        self.aside_probability = float(np.exp(self._first.log_probs[0, 1, model.tokens.brackets]).sum())
        self.doubt = no_speech + self.aside_probability  # that this is speech at all

    def start(self) -> Step:
        return self._keep(self._first)

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        past = self._past
        if max(self._hypotheses, len(parents)) > 1:
            past = {name: memory[parents] for name, memory in past.items()}
        return self._keep(self._model.graphs.decode(self._audio, tokens[:, None], [0], past))

    def _keep(self, decoded: Decoded) -> Step:
        self._past, self._hypotheses = decoded.past, len(decoded.log_probs)
        log_probs = decoded.log_probs[:, -1]
        log_probs[:, self._model.suppressed] = -np.inf
        log_probs[:, self.end + 1 :] = -np.inf
        return Step(log_probs, decoded.attention[:, -1])
