"""Scoring transcripts against references."""

from collections.abc import Sequence

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

normalise_english = EnglishTextNormalizer()


def word_error_rate(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """Over the whole set, after Whisper's English normalisation of case, punctuation, numbers and spelling."""
    return jiwer.wer(
        [normalise_english(text) for text in references], [normalise_english(text) for text in hypotheses]
    )
