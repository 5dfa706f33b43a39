"""What a transcription request asks for."""

from dataclasses import dataclass
from enum import StrEnum
from typing import BinaryIO, Self

from starlette.datastructures import FormData, UploadFile

from asr.errors import AuricleError
from asr.recognizer.options import Options
from asr.recognizer.tokens import Task
from asr.serving.web.languages import code_of


class ResponseFormat(StrEnum):
    JSON = "json"
    TEXT = "text"
    SRT = "srt"
    VTT = "vtt"
    VERBOSE_JSON = "verbose_json"


@dataclass(frozen=True)
class Order:
    file: BinaryIO
    options: Options
    format: ResponseFormat
    stream: bool
    words: bool
    subtitles: bool  # our own addition, with which the page needs only one request

    @classmethod
    def read(cls, form: FormData, task: Task) -> Self:
        """`model` and the file's name are never looked at, so neither can name a path or start a download."""

        def values(field: str) -> list[str]:
            given = (*form.getlist(field), *form.getlist(f"{field}[]"))
            return [value for value in given if value and isinstance(value, str)]

        def choices(field: str, *allowed: str) -> list[str]:
            if not set(chosen := [value.lower() for value in values(field)]) <= set(allowed):
                raise AuricleError(f"{field} must be one of {', '.join(allowed)}")
            return chosen

        if not isinstance(file := form.get("file"), UploadFile):
            raise AuricleError("the field `file` must hold an audio file")
        # `languages` lists those that are possible, and the recognizer is either told one or finds it out.
        hints = values("language")[:1] or values("languages")
        language = code_of(hints[0]) if len(set(hints)) == 1 else None
        order = cls(
            file.file,
            Options(language, task, hotwords=values("keywords"), prompt=" ".join(values("prompt"))),
            ResponseFormat(next(iter(choices("response_format", *ResponseFormat)), ResponseFormat.JSON)),
            stream=bool({"true", "1"} & {*choices("stream", "true", "false", "1", "0")}),
            words="word" in choices("timestamp_granularities", "word", "segment"),
            subtitles="subtitles" in values("include"),
        )
        if order.words and order.format != ResponseFormat.VERBOSE_JSON:
            raise AuricleError("word timestamps need the response_format verbose_json")
        if order.stream and order.format not in (ResponseFormat.JSON, ResponseFormat.TEXT):
            raise AuricleError("stream needs the response_format json or text")
        return order
