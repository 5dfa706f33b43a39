"""Reading the sound of any audio or video file, or of a pipe, as a stream of 16 kHz blocks."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, Self, TypeAlias

import numpy as np

from asr.audio import headers
from asr.audio.pcm import NO_SAMPLES, Samples, to_float, to_samples
from asr.audio.pipes import read_arrived
from asr.errors import AuricleError

AudioSource: TypeAlias = str | os.PathLike[str] | BinaryIO

STDIN = "-"
# Of the files that can hold sound, videos too.
AUDIO_SUFFIXES = {
    *(".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".caf", ".flac", ".m4a", ".m4b", ".mka"),
    *(".mp2", ".mp3", ".mpga", ".oga", ".ogg", ".opus", ".sph", ".spx", ".w64", ".wav", ".wma", ".wv"),
    *(".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm"),
    ".wmv",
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
                # Imported late: FFmpeg takes 20 MB, which a microphone can spare.
                from asr.audio.containers import Container

                container = resources.enter_context(closing(Container(source, start)))
                self.duration_s, self._blocks = container.duration_s, container.blocks()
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
    """Every audio or video file in a folder and below it, in a fixed order, and once if its folder is also linked."""
    found = sorted(walk_audio(folder, _pass_over), reverse=True) if folder.is_dir() else []
    paths = {path.parent.resolve() / path.name: path for path in found if path.is_file()}.values()
    if not paths:
        raise AuricleError(f"{folder}: {'it holds no audio files' if folder.is_dir() else 'no such folder'}")
    return sorted(paths)


def walk_audio(folder: Path, on_error: Callable[[OSError], object]) -> Iterator[Path]:
    """Hidden names are passed over, and so are pipes. A linked folder is followed unless it leads back up."""
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        here = Path(parent)
        above = {each.resolve() for each in (here, *here.parents)}
        folders[:] = [name for name in folders if name[0] != "." and (here / name).resolve() not in above]
        for path in (here / name for name in files if name[0] != "."):
            # A broken link is kept, so that it is reported. Unlike Path's, these tests never raise.
            if path.suffix.lower() in AUDIO_SUFFIXES and (os.path.isfile(path) or not os.path.exists(path)):  # noqa: PTH110, PTH113
                yield path


def _pass_over(error: OSError) -> None:
    logging.getLogger(__name__).warning("%s is left out: %s", error.filename, error.strerror)


def _read_raw(file: BinaryIO) -> Iterator[Samples]:
    odd_byte = b""
    while data := read_arrived(file, _RAW_READ_BYTES):
        data = odd_byte + data
        odd_byte = data[len(data) // 2 * 2 :]
        yield to_float(np.frombuffer(data, "<i2", len(data) // 2))
