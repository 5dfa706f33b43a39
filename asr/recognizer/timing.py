"""Words and their times: where the CTC head hears them, or else where the decoder attended as it wrote them."""

import codecs
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.audio.pcm import SAMPLE_RATE, STEP_S, Floats, Samples
from asr.ctc.alignment import Span
from asr.models.architecture import POSITION_SAMPLES
from asr.search import Hypothesis, Indices, Vocabulary
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "my", "km", "bo"})
POSITION_S = POSITION_SAMPLES / SAMPLE_RATE
_MAX_OVERHANG_S = 0.3
# The head writes a word's first letter about this long after its sound begins.
_LETTER_LAG_POSITIONS = 3
_ONSET_REACH_POSITIONS = 16
# A gap lies this far below the word. It ends once the sound is this far above it, and this near the word's peak.
_GAP_DB, _RISE_DB, _AUDIBLE_DB = 18, 4, 42


class WordTokens(NamedTuple):
    """A word's text, and its first token, its last that is not punctuation, and its last."""

    text: str
    first: int
    last_spoken: int
    last: int


def speech_attention(hypothesis: Hypothesis, utterance: Utterance) -> Floats:
    """(tokens, positions), without the padding."""
    return np.stack(hypothesis.attention)[:, : -(-len(utterance.samples) // POSITION_SAMPLES)]


def spelt_words(
    groups: Sequence[WordTokens], hypothesis: Hypothesis, spans: Sequence[Span], utterance: Utterance
) -> list[Word]:
    decibels = _loudness(utterance.samples)
    earliest = [0, *(span.end for span in spans[:-1])]
    starts_s = [_onset_s(decibels, after, span.first) for after, span in zip(earliest, spans, strict=True)]
    words = []
    for group, span, start_s, next_start_s in zip(groups, spans, starts_s, [*starts_s[1:], np.inf], strict=True):
        end_s = _spoken(utterance, start_s, min(span.end * POSITION_S + _MAX_OVERHANG_S, next_start_s))[1]
        words.append(_word(group, hypothesis, utterance, start_s, end_s))
    return words


def _loudness(samples: Samples) -> Floats:
    """For each position, with the treble raised so that a soft "s" counts."""
    treble = np.pad(samples[1:] - 0.6 * samples[:-1], (1, -len(samples) % POSITION_SAMPLES))
    return 10 * np.log10(treble.reshape(-1, POSITION_SAMPLES).var(axis=1) + 1e-12)


def _onset_s(decibels: Floats, earliest: int, first_letter: int) -> float:
    """Where the sound rises out of the gap before a word, or if there is no gap, just before its first letter."""
    start = max(first_letter - _ONSET_REACH_POSITIONS, earliest)
    before, word = decibels[start:first_letter], decibels[first_letter : first_letter + _ONSET_REACH_POSITIONS]
    if len(before) and len(word) and (depth := word.max() - before.min()) > _GAP_DB:
        quiet = before < before.min() + max(_RISE_DB, depth - _AUDIBLE_DB)
        return (start + int(np.flatnonzero(quiet)[-1]) + 1) * POSITION_S
    return max(first_letter - _LETTER_LAG_POSITIONS, earliest) * POSITION_S


def attended_words(groups: Sequence[WordTokens], hypothesis: Hypothesis, utterance: Utterance) -> list[Word]:
    edges_s = _token_edges(speech_attention(hypothesis, utterance)) * POSITION_S
    words = []
    for group in groups:
        # Attention moves on to the punctuation while the word's last sound is still going.
        next_start_s = edges_s[group.last + 1] if group.last + 1 < len(hypothesis.tokens) else np.inf
        end_s = min(edges_s[group.last_spoken + 1] + _MAX_OVERHANG_S, next_start_s)
        words.append(_word(group, hypothesis, utterance, *_spoken(utterance, edges_s[group.first], end_s)))
    return words


def _spoken(utterance: Utterance, start_s: float, end_s: float) -> tuple[float, float]:
    """A pause belongs to no word."""
    first, last = utterance.voiced.searchsorted([start_s // STEP_S, end_s / STEP_S])
    if first >= last:
        return start_s, end_s
    return max(start_s, utterance.voiced[first] * STEP_S), min(end_s, (utterance.voiced[last - 1] + 1) * STEP_S)


def _word(group: WordTokens, hypothesis: Hypothesis, utterance: Utterance, start_s: float, end_s: float) -> Word:
    duration_s = len(utterance.samples) / SAMPLE_RATE
    start, end = (round(utterance.start_s + min(float(time), duration_s), 2) for time in (start_s, end_s))
    log_probs = hypothesis.log_probs[group.first : group.last_spoken + 1]
    return Word(group.text, start, end, round(math.exp(min(sum(log_probs), 0)), 4))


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


def group_words(ids: Sequence[int], tokens: Vocabulary, language: str) -> Iterator[WordTokens]:
    utf8 = codecs.getincrementaldecoder("utf-8")("ignore")
    text, first, last_spoken, piece_first = "", 0, -1, 0
    for at, token in enumerate(ids):
        if not (piece := utf8.decode(tokens.spell(token))):
            continue
        spoken = any(letter.isalnum() for letter in piece)
        own_word = language in UNSPACED_LANGUAGES and spoken and not (piece + text[-1:]).isascii()
        if last_spoken >= first and (piece[0].isspace() or own_word):
            yield WordTokens(text, first, last_spoken, piece_first - 1)
            text, first = "", piece_first
        text, last_spoken, piece_first = text + piece, at if spoken else last_spoken, at + 1
    if last_spoken >= first:
        yield WordTokens(text, first, last_spoken, len(ids) - 1)
    elif first:  # Punctuation that stands apart at the end, as French sets it.
        yield WordTokens(text, first, len(ids) - 1, len(ids) - 1)
