"""Whisper's vocabulary: text to tokens and back, and the prompts that tell the model its task."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

import numpy as np

from asr.audio.pcm import Floats
from asr.errors import AuricleError
from asr.models.architecture import MAX_TOKENS

ENGLISH = "en"
# Whisper was trained with at most half of its tokens given to the text that came before.
_MAX_CONTEXT_TOKENS = MAX_TOKENS // 2 - 1

# The vocabulary writes each unprintable byte as one of the characters from U+0100 on.
_PRINTABLE_TO_BYTE = dict(enumerate([*range(33), *range(127, 161), 173], start=256))


class Task(StrEnum):
    TRANSCRIBE = "transcribe"
    TRANSLATE = "translate"


class Tokens:
    def __init__(self, path: Path, *, multilingual: bool, suppressed: Sequence[int] = ()) -> None:
        from tokenizers import Tokenizer  # Imported late: a wake word without its verifier never needs it.

        try:
            self._tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # tokenizers raises nothing narrower.
            raise AuricleError(f"{path}: not a usable tokenizer") from error
        self._tokenizer.encode_special_tokens = True  # A user's "<|endoftext|>" is only text.
        self._special = {token.content: id_ for id_, token in self._tokenizer.get_added_tokens_decoder().items()}
        if not {"<|endoftext|>", "<|startoftranscript|>", "<|notimestamps|>", "<|en|>"} <= self._special.keys():
            raise AuricleError(f"{path}: not a Whisper tokenizer, or a damaged one")
        self.multilingual = multilingual
        self.end = self._special["<|endoftext|>"]
        self.start = self._special["<|startoftranscript|>"]
        self._no_timestamps = self._special["<|notimestamps|>"]
        self.no_speech = self._no_timestamps - 1  # Its name differs between checkpoints; its place does not.
        codes = {name[2:-2]: id_ for name, id_ in self._special.items() if re.fullmatch(r"<\|[a-z]{2,3}\|>", name)}
        self.languages = dict(sorted(codes.items())) if multilingual else {ENGLISH: codes[ENGLISH]}
        self.brackets = [self.encode(bracket)[0] for bracket in "([*"]
        if not isinstance(suppressed, Sequence) or not all(isinstance(token, int) for token in suppressed):
            raise AuricleError("the model's suppress_tokens, in generation_config.json, must be a list of integers")
        self._suppressed = np.array([token for token in suppressed if token < self.end], np.int64)

    def only_text(self, log_probs: Floats) -> Floats:
        """Rule out, in place, symbols that are not speech, and every special token but the end."""
        log_probs[:, self._suppressed] = -np.inf
        log_probs[:, self.end + 1 :] = -np.inf
        return log_probs

    def encode(self, text: str) -> list[int]:
        """The tokens of `text` as the model would write it, after a space."""
        return self.encode_exactly(f" {text.strip()}")

    def encode_exactly(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(tokens)

    def spell(self, token: int) -> bytes:
        """A text token's UTF-8 bytes, which may be only part of a character."""
        return (self._tokenizer.id_to_token(token) or "").translate(_PRINTABLE_TO_BYTE).encode("latin-1")

    def prompt(self, language: str = ENGLISH, task: Task = Task.TRANSCRIBE, context: str = "") -> list[int]:
        """What the decoder is given first. `context` poses as the text that came before the clip."""
        before = [self._special["<|startofprev|>"], *self.encode(context)[-_MAX_CONTEXT_TOKENS:]] if context else []
        job = [self.languages[language], self._special[f"<|{task}|>"]] if self.multilingual else []
        return [*before, self.start, *job, self._no_timestamps]
