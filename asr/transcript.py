"""What recognition returns. All times are seconds from the start of the audio."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    word: str  # with the space before it, if it has one, and the punctuation after it
    start: float
    end: float
    probability: float


@dataclass(frozen=True)
class Segment:
    """A sentence, or as much of one as suits a subtitle."""

    start: float
    end: float
    text: str
    words: tuple[Word, ...]


@dataclass(frozen=True)
class Alternative:
    text: str
    score: float  # log-probability / length ** alpha


@dataclass(frozen=True)
class Passage:
    """The speech between two pauses, seldom over 15 s of it, decoded in one search."""

    language: str
    segments: tuple[Segment, ...]
    alternatives: tuple[Alternative, ...]  # the search's n-best list, best first

    @property
    def start(self) -> float:
        return self.segments[0].start

    @property
    def end(self) -> float:
        return self.segments[-1].end

    @property
    def text(self) -> str:
        return join_words(word for segment in self.segments for word in segment.words)


@dataclass(frozen=True)
class Transcript:
    passages: tuple[Passage, ...]

    @property
    def segments(self) -> list[Segment]:
        return [segment for passage in self.passages for segment in passage.segments]

    @property
    def text(self) -> str:
        return " ".join(passage.text for passage in self.passages)

    @property
    def language(self) -> str | None:
        """The language spoken longest, or None if nothing was said."""
        return main_language((passage.language, passage.end - passage.start) for passage in self.passages)


def join_words(words: Iterable[Word]) -> str:
    return " ".join("".join(word.word for word in words).split())


def main_language(spells: Iterable[tuple[str, float]]) -> str | None:
    seconds: Counter[str] = Counter()
    for language, duration_s in spells:
        seconds[language] += round(1000 * duration_s)
    return seconds.most_common(1)[0][0] if seconds else None
