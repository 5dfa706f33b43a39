"""Grouping timed words into segments that can be read as subtitles, and those into lines."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from asr.transcript import Segment, Word, join_words

LINE_WIDTH = 42
_MAX_DURATION_S = 7.0
_MAX_PAUSE_S = 1.0
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\b[A-Z])[.?!。？！]\W*$")


def segments(words: Sequence[Word]) -> Iterator[Segment]:
    """Break at each sentence's end and long pause, then wherever a piece is still too long."""

    def fits(piece: Sequence[Word]) -> bool:
        return len(join_words(piece)) <= 2 * LINE_WIDTH and piece[-1].end - piece[0].start <= _MAX_DURATION_S

    start = 0
    for end, (word, following) in enumerate(pairwise(words), start=1):
        ends_sentence = _SENTENCE_END.search(word.word) and not following.word.strip()[:1].islower()
        if ends_sentence or following.start - word.end > _MAX_PAUSE_S:
            yield from map(_segment, _pieces(words[start:end], fits))
            start = end
    yield from map(_segment, _pieces(words[start:], fits))


def cues(segment: Segment, line_width: int = LINE_WIDTH) -> Iterator[Segment]:
    """Pieces whose text is one or two lines, each within `line_width` columns unless it is a single word."""
    if len(segment.words) < 2:
        yield segment
        return
    for piece in _pieces(segment.words, lambda words: bool(_lines(words, line_width))):
        text = "\n".join(map(join_words, _lines(piece, line_width) or [piece]))
        yield Segment(piece[0].start, piece[-1].end, text, tuple(piece))


def columns(text: str) -> int:
    """Chinese, Japanese and Korean characters are twice as wide as others, and accents take no room."""
    spacing = (letter for letter in text if unicodedata.category(letter) != "Mn")
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in spacing)


def _segment(words: Sequence[Word]) -> Segment:
    return Segment(words[0].start, words[-1].end, join_words(words), tuple(words))


def _lines(words: Sequence[Word], width: int) -> list[Sequence[Word]]:
    """One line if that is enough, else the best two, else none."""

    def fits(line: Sequence[Word]) -> bool:
        return columns(join_words(line)) <= width

    if fits(words):
        return [words]
    cuts = [cut for cut in range(1, len(words)) if fits(words[:cut]) and fits(words[cut:])]
    return _halves(words, cuts) if cuts else []


def _pieces(words: Sequence[Word], fits: Callable[[Sequence[Word]], bool]) -> Iterator[Sequence[Word]]:
    if len(words) == 1 or fits(words):
        yield words
    else:
        for half in _halves(words, range(1, len(words))):
            yield from _pieces(half, fits)


def _halves(words: Sequence[Word], cuts: Sequence[int]) -> list[Sequence[Word]]:
    def merit(cut: int) -> float:
        """A comma or a breath makes a good place, and so does the middle."""
        before = words[cut - 1]
        return 0.4 * (not before.word[-1].isalnum()) + words[cut].start - before.end - abs(2 * cut / len(words) - 1)

    cut = max(cuts, key=merit)
    return [words[:cut], words[cut:]]
