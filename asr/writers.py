"""The output formats. Each turns passages into text as they come."""

import html
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum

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

    def render(self, passages: Iterable[Passage]) -> Iterator[str]:
        segments = (segment for passage in passages for segment in passage.segments)
        match self.format:
            case Format.TXT:
                return (f"{segment.text}\n" for segment in segments)
            case Format.JSON:
                return self._json(passages)
            case Format.SRT:
                return _srt(segments)
            case Format.VTT:
                return _vtt(segments)
            case Format.TSV:
                return _tsv(segments)

    def _json(self, passages: Iterable[Passage]) -> Iterator[str]:
        """One object on one line. The segments come first, so that they need not be held."""
        texts, spells, n_best, count = [], [], [], 0
        yield '{"segments": ['
        for passage in passages:
            texts.append(passage.text)
            spells.append((passage.language, passage.end - passage.start))
            if len(passage.alternatives) > 1:
                alternatives = [asdict(alternative) for alternative in passage.alternatives]
                n_best.append({"start": passage.start, "end": passage.end, "alternatives": alternatives})
            for segment in passage.segments:
                fields = {"id": count, **asdict(segment)}
                if not self.word_timestamps:
                    del fields["words"]
                yield (", " if count else "") + json.dumps(fields, ensure_ascii=False)
                count += 1
        rest = {
            "text": " ".join(texts),
            "language": main_language(spells),
            **({"n_best": n_best} if n_best else {}),
        }
        yield f"], {json.dumps(rest, ensure_ascii=False)[1:]}\n"


def _srt(segments: Iterable[Segment]) -> Iterator[str]:
    # SubRip has no escapes, so the characters that would start markup become their full-width twins.
    for number, segment in enumerate(segments, start=1):
        yield f"{number}\n{_span(segment, ',')}\n{segment.text.translate(str.maketrans('<>{}', '＜＞｛｝'))}\n\n"


def _vtt(segments: Iterable[Segment]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for segment in segments:
        yield f"{_span(segment, '.')}\n{html.escape(segment.text, quote=False)}\n\n"


def _tsv(segments: Iterable[Segment]) -> Iterator[str]:
    yield "start\tend\ttext\n"
    for segment in segments:
        # A spreadsheet would run these as a formula, or read on to the next quotation mark.
        guard = "'" if segment.text.startswith(("=", "+", "-", "@", '"')) else ""
        yield f"{round(1000 * segment.start)}\t{round(1000 * segment.end)}\t{guard}{segment.text}\n"


def _span(segment: Segment, decimal_mark: str) -> str:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{decimal_mark}{milliseconds % 1000:03}"

    return f"{clock(segment.start)} --> {clock(segment.end)}"
