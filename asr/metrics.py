"""Scoring texts against references: WER, CER and BLEU."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import jiwer
from sacrebleu.metrics.bleu import BLEU
from whisper_normalizer.english import EnglishTextNormalizer

from asr.errors import AuricleError

# Scripts written without spaces: Thai and Lao, Burmese, Khmer, kana, and Han. Each character counts as a word.
UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"

_english = EnglishTextNormalizer()


@dataclass(frozen=True)
class Bleu:
    score: float  # 0 to 100
    precisions: tuple[float, ...]  # of 1- to 4-grams, 0 to 100
    brevity_penalty: float


@dataclass(frozen=True)
class Scores:
    """Over a whole set; the rates are fractions."""

    wer: float
    cer: float
    exact: float
    bleu: Bleu


def plain(text: str, keep: str = "") -> str:
    """Lower case, without punctuation, in any script."""
    text = re.sub("['’]", "", unicodedata.normalize("NFKC", text).lower())
    text = "".join(
        " " if unicodedata.category(letter)[0] in "PSC" and letter not in keep else letter for letter in text
    )
    return " ".join(re.sub(f"({UNSPACED})", r" \1 ", text).split())


def normalise(text: str, language: str) -> str:
    """What is compared. English also gets Whisper's rules for numbers, contractions and spelling."""
    if language == "en" and not re.search(UNSPACED, text):
        return " ".join(_english(text.replace("’", "'")).split())
    return plain(text)


def score(references: Sequence[str], hypotheses: Sequence[str]) -> Scores:
    """Compare texts that are already normalised."""
    references, hypotheses = list(references), list(hypotheses)
    if not any(references):
        raise AuricleError("no example with a reference text is left to score")
    bleu = BLEU(tokenize="none", force=True).corpus_score(hypotheses, [references])
    return Scores(
        jiwer.wer(references, hypotheses),
        jiwer.cer([*map(close_up, references)], [*map(close_up, hypotheses)]),
        sum(map(str.__eq__, references, hypotheses)) / len(references),
        Bleu(bleu.score, tuple(bleu.precisions), bleu.bp),
    )


def word_errors(reference: str, hypothesis: str) -> int:
    counts = jiwer.process_words(reference, hypothesis)
    return counts.substitutions + counts.deletions + counts.insertions


def close_up(text: str) -> str:
    """Take out the spaces that `plain` put around the characters of unspaced scripts."""
    return re.sub(f" (?={UNSPACED})|(?<={UNSPACED}) ", "", text)
