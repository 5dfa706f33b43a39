"""The second stage: asking a small Whisper whether a moment of audio says the phrase."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from asr.audio.pcm import Samples, at_peak
from asr.errors import AuricleError
from asr.recognizer.model import Window
from asr.recognizer.sinks import load_model
from asr.recognizer.timing import POSITION_S
from asr.runtime import ONE_THREAD
from wakeword.stages.alignment import Fit, locate

_PEAK = 0.5


class Verifier:
    """Each question costs more than the last, so they are asked one by one."""

    def __init__(self, model: str) -> None:
        self.model = load_model(model, ONE_THREAD)
        tokens = self.model.tokens
        # After these the word goes on, as "Alexa" does in "Alexander".
        self._continuations = np.flatnonzero([tokens.spell(token)[:1].isalpha() for token in range(tokens.end)])

    def encode(self, samples: Samples) -> Window:
        return self.model.encode(at_peak(samples, _PEAK))

    def sounds(self, window: Window, phonemes: Sequence[int]) -> Fit:
        """Where the CTC head hears the phonemes, in positions."""
        log_probs = window.sounds.phonemes
        return locate(log_probs, POSITION_S, phonemes, len(log_probs))

    def text(self, window: Window, spellings: Sequence[str], language: str) -> float:
        """The log-probability that the clip begins with one of the spellings."""
        model, scores = self.model, []
        prompt = model.tokens.prompt(language, context=spellings[0])
        for tokens in map(model.tokens.encode, spellings):
            log_probs = model.predict(window, prompt, tokens)
            word_ends = 1 - np.exp(log_probs[-1, self._continuations]).sum()
            scores.append(log_probs[np.arange(len(tokens)), tokens].sum() + np.log(max(word_ends, 1e-6)))
        return float(np.logaddexp.reduce(scores))

    def doubt(self, window: Window, language: str) -> float:
        """The prompt teaches the model a rare name, but also makes it repeat that name over mere noise."""
        return self.model.decoder(window, self.model.tokens.prompt(language)).doubt

    def require_language(self, language: str) -> None:
        if language not in self.model.tokens.languages:
            raise AuricleError(f"{language!r} is not a language that the verifier knows: give a code such as fr")


load_verifier = cache(Verifier)
