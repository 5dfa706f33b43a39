"""Transcripts in the shapes of OpenAI's API."""

import json
import math
import re
import statistics
import zlib
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse, Response

from asr.errors import AuricleError
from asr.recognizer.tokens import ENGLISH, Task
from asr.serving.web.errors import error_body
from asr.serving.web.languages import NAMES
from asr.serving.web.order import Order, ResponseFormat
from asr.transcript import Passage, Segment, Transcript
from asr.writers import Format, Writer

_LEAST_PROBABILITY = 1e-4  # Words' probabilities are rounded to this.


def reply(order: Order, transcript: Transcript, duration_s: float) -> Response:
    match order.format:
        case ResponseFormat.JSON:
            return JSONResponse(_brief(transcript))
        case ResponseFormat.TEXT:
            return PlainTextResponse(f"{transcript.text}\n")
        case ResponseFormat.SRT | ResponseFormat.VTT:
            return PlainTextResponse(_subtitles(transcript, Format(order.format)))
        case ResponseFormat.VERBOSE_JSON:
            return JSONResponse(_verbose(order, transcript, duration_s))


async def events(passages: AsyncIterator[Passage]) -> AsyncIterator[str]:
    """Server-sent events: a delta for each passage, then the whole text."""
    heard: list[Passage] = []
    try:
        async for passage in passages:
            yield _event({"type": "transcript.text.delta", "delta": f" {passage.text}" if heard else passage.text})
            heard.append(passage)
    except AuricleError as error:
        yield _event(error_body(error))
    else:
        yield _event({"type": "transcript.text.done", **_brief(Transcript(tuple(heard)))})


def _brief(transcript: Transcript) -> dict[str, Any]:
    codes = dict.fromkeys(passage.language for passage in transcript.passages)
    return {"text": transcript.text, "languages": [{"code": code} for code in codes]}


def _event(fields: dict[str, Any]) -> str:
    return f"data: {json.dumps(fields)}\n\n"


def _subtitles(transcript: Transcript, kind: Format) -> str:
    return "".join(Writer(kind).render(transcript.passages))


def _verbose(order: Order, transcript: Transcript, duration_s: float) -> dict[str, Any]:
    # The API names a translation's own language, not the one that was spoken.
    language = ENGLISH if order.options.task == Task.TRANSLATE else transcript.language or order.options.language
    body: dict[str, Any] = {
        "task": order.options.task,
        "language": NAMES.get(language or "", ""),
        "duration": round(duration_s, 2),
        "text": transcript.text,
        "segments": [_segment(number, each, order.words) for number, each in enumerate(transcript.segments)],
    }
    if order.words:
        body["words"] = [
            {
                "word": re.sub(r"^[\s\"“(¿¡]+|[\s.,!?;:\"”)。，！？、]+$", "", word.word),
                "start": word.start,
                "end": word.end,
            }
            for segment in transcript.segments
            for word in segment.words
        ]
    if order.subtitles:
        body["subtitles"] = {kind: _subtitles(transcript, kind) for kind in (Format.SRT, Format.VTT)}
    return body


def _segment(number: int, segment: Segment, with_words: bool) -> dict[str, Any]:
    text = segment.text.encode()
    return {
        "id": number,
        "start": segment.start,
        "end": segment.end,
        "text": f" {' '.join(segment.text.split())}",  # Clients join segments with nothing between them.
        "avg_logprob": statistics.fmean(math.log(max(w.probability, _LEAST_PROBABILITY)) for w in segment.words),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        # Typed clients require these, though they describe a way of decoding that is not ours.
        "seek": 0,
        "tokens": [],
        "temperature": 0.0,
        "no_speech_prob": 0.0,
        **({"words": [asdict(word) for word in segment.words]} if with_words else {}),
    }
