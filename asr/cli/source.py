"""Where the commands that listen get their audio."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from asr.audio.files import AudioFile
from asr.audio.microphone import Microphone
from asr.errors import AuricleError

InputOption = Annotated[
    str | None, Option("--input", help="A file, or - for a pipe (bare PCM: 16 kHz, 16 bits, mono).")
]
MicOption = Annotated[str | None, Option(help="Part of a microphone's name, or its number.")]


@contextmanager
def open_source(source: str | None, mic: str | None) -> Iterator[AudioFile | Microphone]:
    if source is not None and mic:
        raise AuricleError("give either --input or --mic, not both")
    with Microphone(mic) if source is None else AudioFile(source, raw_pipe=True) as audio:
        yield audio
