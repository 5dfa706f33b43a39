"""Joint decoding: the attention decoder proposes tokens, and the CTC head adds how well they fit the sound."""

from functools import lru_cache

import numpy as np

from asr.audio.pcm import Floats
from asr.ctc.alphabet import SPACE, WILDCARD, spoken_labels
from asr.ctc.prefixes import Prefix, PrefixScorer
from asr.errors import AuricleError
from asr.search import Decoder, Indices, Step, Vocabulary

# No one letter can cost more than this, since the head misspells.
_FLOOR = -8.0
# Only tokens this close to the decoder's best are scored. The rest count as far worse than any of those.
_REACH = 5.0
_CANDIDATES = 6
_UNSCORED_COST = 20.0
_REMEMBERED_PREFIXES = 1024


class JointDecoder:
    """An `asr.search.Decoder` that adds the head's prefix scores to another's log-probabilities."""

    def __init__(self, decoder: Decoder, vocabulary: Vocabulary, letters: Floats, weight: float) -> None:
        self._decoder, self._vocabulary, self._weight = decoder, vocabulary, weight
        self.end, self.max_tokens = decoder.end, decoder.max_tokens
        scorer = PrefixScorer(letters, _FLOOR)
        # Hypotheses that differ only in case or punctuation share their prefixes.
        self._empty, self._extend = scorer.empty, lru_cache(_REMEMBERED_PREFIXES)(scorer.extend)

    def start(self) -> Step:
        return self._rescore(self._decoder.start(), [self._empty])

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        moves = zip(parents.tolist(), tokens.tolist(), strict=True)
        prefixes = [self._after(self._prefixes[parent], token) for parent, token in moves]
        return self._rescore(self._decoder.advance(parents, tokens), prefixes)

    def _rescore(self, step: Step, prefixes: list[Prefix]) -> Step:
        self._prefixes = prefixes
        joint = np.empty_like(step.log_probs)
        for row, (log_probs, prefix) in enumerate(zip(step.log_probs, prefixes, strict=True)):
            near = np.flatnonzero(log_probs > log_probs.max() - _REACH)
            candidates = near[log_probs[near].argsort()[-_CANDIDATES:]]
            fits = self._weight * np.array([self._fit(prefix, token) for token in candidates.tolist()], np.float32)
            if not len(fits):
                raise AuricleError("the model's output is not a number: its weights are damaged")
            joint[row] = log_probs + (fits.min() - _UNSCORED_COST)
            joint[row, candidates] = log_probs[candidates] + fits
        return Step(joint, step.attention)

    def _fit(self, prefix: Prefix, token: int) -> float:
        log_prob = prefix.whole_log_prob if token == self.end else self._after(prefix, token).log_prob
        return log_prob - prefix.log_prob

    def _after(self, prefix: Prefix, token: int) -> Prefix:
        for label in spoken_labels(self._vocabulary.spell(token).decode(errors="ignore")):
            if label != prefix.last or label not in (SPACE, WILDCARD):
                longer = self._extend(prefix, label)
                # Text with more letters than the clip has room for is left to the decoder alone.
                prefix = longer if np.isfinite(longer.log_prob) else prefix
        return prefix
