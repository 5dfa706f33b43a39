"""Reading the sound of any audio or video file, or of a pipe, as a stream of 16 kHz blocks."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Self, TypeAlias

import numpy as np

from asr.audio import headers
from asr.audio.pcm import NO_SAMPLES, Samples, to_float, to_samples
from asr.errors import AuricleError

AudioSource: TypeAlias = str | os.PathLike[str] | BinaryIO

STDIN = "-"
AUDIO_SUFFIXES = {
    *(".aac", ".aif", ".aiff", ".amr", ".flac", ".m4a", ".mp3"),
    *(".oga", ".ogg", ".opus", ".wav", ".webm", ".wma"),
}

_RAW_SUFFIXES = (".raw", ".pcm")
_RAW_READ_BYTES = 1 << 16


class AudioFile:
    """An open file or pipe (`-` is standard input). Iterating it yields its sound, at the container's times.

    A file that breaks off yields all that it has and then raises. Files named .raw or .pcm hold bare
    16-bit mono PCM at 16 kHz, as does a pipe with no header if `raw_pipe` is set.
    """

    def __init__(self, source: AudioSource, *, raw_pipe: bool = False) -> None:
        self.duration_s: float | None = None  # the length that the container states, if it does
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the stream"
        with self._faults(), ExitStack() as resources:
            if source == STDIN:
                self.name, source = "standard input", sys.stdin.buffer
            elif isinstance(source, str | os.PathLike):
                source = resources.enter_context(Path(source).open("rb"))
            start = headers.first_bytes(source)
            nameless = source is getattr(sys.stdin, "buffer", None) or not source.seekable()
            bare = raw_pipe and nameless and not headers.is_container(start)
            if bare or self.name.lower().endswith(_RAW_SUFFIXES):
                self._blocks = _read_raw(source)
            else:
                from asr.audio import containers  # Imported late: FFmpeg takes 20 MB, which a microphone can spare.

                endless = start.startswith(b"RIFF") and headers.may_outgrow_header(source)
                container = resources.enter_context(containers.open_container(source, ignore_length=endless))
                if not container.streams.audio:
                    raise AuricleError("it has no audio track")
                self.duration_s = container.duration / headers.TICKS_PER_S if container.duration else None
                self._blocks = containers.decode(container, source, start)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def __iter__(self) -> Iterator[Samples]:
        with self._faults():
            empty = True
            for block in filter(len, self._blocks):
                empty = False
                yield block
            if empty:
                raise AuricleError("it holds no audio")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AuricleError(f"{self.name}: {error.strerror}") from error
        except AuricleError as error:
            raise AuricleError(f"{self.name}: {error}") from error


def read_audio(source: AudioSource) -> Samples:
    """Read a whole clip into memory."""
    with AudioFile(source) as audio:
        return np.concatenate(list(audio))


def read_start(blocks: Iterable[Samples], seconds: float) -> Samples:
    """Read no more of a stream than its first `seconds`."""
    kept, wanted = [NO_SAMPLES], to_samples(seconds)
    for block in blocks:
        kept.append(block[:wanted])
        if (wanted := wanted - len(block)) <= 0:
            break
    return np.concatenate(kept)


def find_audio(folder: Path) -> list[Path]:
    """Every audio file in a folder and below it, in a fixed order."""
    paths = [p for p in folder.rglob("[!.]*") if p.suffix.lower() in AUDIO_SUFFIXES and p.is_file()]
    if not paths:
        raise AuricleError(f"{folder}: {'it holds no audio files' if folder.is_dir() else 'no such folder'}")
    return sorted(paths)


def _read_raw(file: BinaryIO) -> Iterator[Samples]:
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    odd_byte = b""
    while data := read(_RAW_READ_BYTES):
        data = odd_byte + data
        odd_byte = data[len(data) // 2 * 2 :]
        yield to_float(np.frombuffer(data, "<i2", len(data) // 2))
