"""The second stage: asking a small Whisper how likely it is that a moment of audio says the phrase."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from asr.audio.pcm import Samples
from asr.recognizer.model import Model
from asr.recognizer.sinks import load_model
from asr.runtime import ONE_THREAD

_PEAK = 0.5
# The prompt teaches the model a rare name, but also makes it repeat that name over mere noise.
_DOUBT_COST = 4.0


class Verifier:
    def __init__(self, model: Model) -> None:
        self._model = model
        # After these the word goes on, as "Alexa" does in "Alexander".
        self._continuations = np.flatnonzero(
            [model.tokens.spell(token)[:1].isalpha() for token in range(model.tokens.end)]
        )

    def evidence(self, samples: Samples, spellings: Sequence[str]) -> float:
        """The log-probability that the clip begins with one of the spellings, less a penalty if it is not speech."""
        model = self._model
        window = model.encode(samples * (_PEAK / max(float(np.abs(samples).max()), 1e-6)))
        prompt = model.tokens.prompt(context=spellings[0])
        scores = []
        for tokens in map(model.tokens.encode, spellings):
            log_probs = model.predict(window, prompt, tokens)
            word_ends = 1 - np.exp(log_probs[-1, self._continuations]).sum()
            scores.append(log_probs[np.arange(len(tokens)), tokens].sum() + np.log(max(word_ends, 1e-6)))
        doubt = model.decoder(window, model.tokens.prompt()).doubt
        return float(np.logaddexp.reduce(scores)) - _DOUBT_COST * doubt


@cache
def load_verifier(model: str) -> Verifier:
    return Verifier(load_model(model, ONE_THREAD))
