"""Grouping timed words into segments that can be read as subtitles."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from asr.transcript import Segment, Word, join_words

_MAX_CHARACTERS = 84
_MAX_DURATION_S = 7.0
_MAX_PAUSE_S = 1.0
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\b[A-Z])[.?!。？！]\W*$")


def segments(words: Sequence[Word]) -> Iterator[Segment]:
    """Break at each sentence's end and long pause, then wherever a piece is still too long."""
    start = 0
    for end, (word, following) in enumerate(pairwise(words), start=1):
        ends_sentence = _SENTENCE_END.search(word.word) and not following.word.strip()[:1].islower()
        if ends_sentence or following.start - word.end > _MAX_PAUSE_S:
            yield from _readable(words[start:end])
            start = end
    yield from _readable(words[start:])


def _readable(words: Sequence[Word]) -> Iterator[Segment]:
    text, start, end = join_words(words), words[0].start, words[-1].end
    if len(words) == 1 or (len(text) <= _MAX_CHARACTERS and end - start <= _MAX_DURATION_S):
        yield Segment(start, end, text, tuple(words))
        return

    def merit(cut: int) -> float:
        """A comma or a breath makes a good place, and so does the middle."""
        before = words[cut - 1]
        return 0.4 * (not before.word[-1].isalnum()) + words[cut].start - before.end - abs(2 * cut / len(words) - 1)

    cut = max(range(1, len(words)), key=merit)
    yield from _readable(words[:cut])
    yield from _readable(words[cut:])
