"""The output formats. Each turns passages into text as they come, so one pass can feed several."""

import html
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum

from asr.recognizer.cues import LINE_WIDTH, cues
from asr.transcript import Passage, Segment, main_language


class Format(StrEnum):
    TXT = "txt"
    JSON = "json"
    SRT = "srt"
    VTT = "vtt"
    TSV = "tsv"


@dataclass(frozen=True)
class Writer:
    format: Format = Format.TXT
    word_timestamps: bool = False  # JSON only
    max_line_width: int = LINE_WIDTH  # subtitles only

    def render(self, passages: Iterable[Passage]) -> Iterator[str]:
        document = self.begin()
        yield document.opening
        yield from map(document.add, passages)
        yield document.closing()

    def begin(self) -> "Document":
        return _DOCUMENTS[self.format](self)


class Document(ABC):
    """One transcript in one format: its opening, what each passage adds, and its closing."""

    opening = ""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._count = writer, 0

    def add(self, passage: Passage) -> str:
        entries = [self._entry(each, number) for number, each in enumerate(self._items(passage), self._count)]
        self._count += len(entries)
        return "".join(entries)

    def closing(self) -> str:
        return ""

    def _items(self, passage: Passage) -> Iterable[Segment]:
        return passage.segments

    @abstractmethod
    def _entry(self, segment: Segment, number: int) -> str: ...


class _Txt(Document):
    def _entry(self, segment: Segment, number: int) -> str:
        return f"{segment.text}\n"


class _Tsv(Document):
    opening = "start\tend\ttext\n"

    def _entry(self, segment: Segment, number: int) -> str:
        # A spreadsheet would run these as a formula, or read on to the next quotation mark.
        guard = "'" if segment.text.startswith(("=", "+", "-", "@", '"')) else ""
        return f"{round(1000 * segment.start)}\t{round(1000 * segment.end)}\t{guard}{segment.text}\n"


class _Json(Document):
    """One object on one line. The segments come first, so that they need not be held."""

    opening = '{"segments": ['

    def __init__(self, writer: Writer) -> None:
        super().__init__(writer)
        self._texts: list[str] = []
        self._spells: list[tuple[str, float]] = []
        self._n_best: list[object] = []

    def add(self, passage: Passage) -> str:
        self._texts.append(passage.text)
        self._spells.append((passage.language, passage.end - passage.start))
        if len(passage.alternatives) > 1:
            alternatives = [asdict(alternative) for alternative in passage.alternatives]
            self._n_best.append({"start": passage.start, "end": passage.end, "alternatives": alternatives})
        return super().add(passage)

    def closing(self) -> str:
        n_best = {"n_best": self._n_best} if self._n_best else {}
        rest = {"text": " ".join(self._texts), "language": main_language(self._spells), **n_best}
        return f"], {json.dumps(rest, ensure_ascii=False)[1:]}\n"

    def _entry(self, segment: Segment, number: int) -> str:
        fields = {"id": number, "start": segment.start, "end": segment.end, "text": segment.text}
        words = {"words": [asdict(word) for word in segment.words]} if self._writer.word_timestamps else {}
        return (", " if number else "") + json.dumps(fields | words, ensure_ascii=False)


class _Subtitles(Document):
    def _items(self, passage: Passage) -> Iterable[Segment]:
        return (cue for segment in passage.segments for cue in cues(segment, self._writer.max_line_width))


class _Srt(_Subtitles):
    def _entry(self, segment: Segment, number: int) -> str:
        # SubRip has no escapes, so the characters that would start markup become their full-width twins.
        text = segment.text.translate(str.maketrans("<>{}", "＜＞｛｝"))
        return f"{number + 1}\n{_span(segment, ',')}\n{text}\n\n"


class _Vtt(_Subtitles):
    opening = "WEBVTT\n\n"

    def _entry(self, segment: Segment, number: int) -> str:
        return f"{_span(segment, '.')}\n{html.escape(segment.text, quote=False)}\n\n"


_DOCUMENTS: dict[Format, type[Document]] = {
    Format.TXT: _Txt,
    Format.JSON: _Json,
    Format.SRT: _Srt,
    Format.VTT: _Vtt,
    Format.TSV: _Tsv,
}


def _span(segment: Segment, decimal_mark: str) -> str:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{decimal_mark}{milliseconds % 1000:03}"

    return f"{clock(segment.start)} --> {clock(segment.end)}"
