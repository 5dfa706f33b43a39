"""Words and their times, read from where the decoder was attending as it wrote them."""

import codecs
from collections.abc import Iterator

import numpy as np

from asr.audio.pcm import SAMPLE_RATE, STEP_S, Floats
from asr.models.architecture import POSITION_SAMPLES
from asr.recognizer.tokens import Tokens
from asr.search import Hypothesis, Indices
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "my", "km", "bo"})
POSITION_S = POSITION_SAMPLES / SAMPLE_RATE
_MAX_OVERHANG_S = 0.3


def speech_attention(hypothesis: Hypothesis, utterance: Utterance) -> Floats:
    """(tokens, positions), without the padding."""
    return np.stack(hypothesis.attention)[:, : -(-len(utterance.samples) // POSITION_SAMPLES)]


def timed_words(hypothesis: Hypothesis, tokens: Tokens, language: str, utterance: Utterance) -> list[Word]:
    edges_s = _token_edges(speech_attention(hypothesis, utterance)) * POSITION_S
    duration_s, voiced_s = len(utterance.samples) / SAMPLE_RATE, utterance.voiced * STEP_S
    words = []
    for text, first, last_spoken, last in group_words(hypothesis.tokens, tokens, language):
        # Attention moves on to the punctuation while the word's last sound is still going.
        next_start_s = edges_s[last + 1] if last + 1 < len(hypothesis.tokens) else duration_s
        start_s, end_s = edges_s[first], min(edges_s[last_spoken + 1] + _MAX_OVERHANG_S, next_start_s)
        # A pause belongs to no word, though attention must be somewhere during it.
        if len(inside := voiced_s[(voiced_s + STEP_S > start_s) & (voiced_s < end_s)]):
            start_s, end_s = max(start_s, inside[0]), min(end_s, inside[-1] + STEP_S)
        start, end = (round(utterance.start_s + min(float(time), duration_s), 2) for time in (start_s, end_s))
        words.append(Word(text, start, end, round(float(np.exp(hypothesis.log_probs[first : last + 1]).mean()), 4)))
    return words


def _token_edges(attention: Floats) -> Indices:
    """Give each token a run of positions, in order, so as to gather the most attention: tokens + 1 edges."""
    shares = attention / (attention.sum(axis=1, keepdims=True) + 1e-9)
    shares /= np.linalg.norm(shares, axis=0) + 1e-9
    gathered = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    # best[p]: the most that the tokens so far can gather from the positions before p.
    best, openings = gathered[0], []
    for row in gathered[1:]:
        openings.append(best - row)
        best = row + np.maximum.accumulate(openings[-1])
    edges = [attention.shape[1]]
    for opening in reversed(openings):
        edges.append(int(opening[: edges[-1] + 1].argmax()))
    return np.array([0, *reversed(edges)])


def group_words(ids: tuple[int, ...], tokens: Tokens, language: str) -> Iterator[tuple[str, int, int, int]]:
    """Each word's text, and its first token, its last that is not punctuation, and its last."""
    utf8 = codecs.getincrementaldecoder("utf-8")("ignore")
    text, first, last_spoken, piece_first = "", 0, -1, 0
    for at, token in enumerate(ids):
        if not (piece := utf8.decode(tokens.spell(token))):
            continue
        spoken = any(letter.isalnum() for letter in piece)
        own_word = language in UNSPACED_LANGUAGES and spoken and not (piece + text[-1:]).isascii()
        if last_spoken >= first and (piece[0].isspace() or own_word):
            yield text, first, last_spoken, piece_first - 1
            text, first = "", piece_first
        text, last_spoken, piece_first = text + piece, at if spoken else last_spoken, at + 1
    if last_spoken >= first:
        yield text, first, last_spoken, len(ids) - 1
    elif first:  # Punctuation that stands apart at the end, as French sets it.
        yield text, first, len(ids) - 1, len(ids) - 1
