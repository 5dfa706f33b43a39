"""Reading the sound of any audio or video file, or of a pipe, as a stream of 16 kHz blocks."""

import io
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO, Self, TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer

from asr.audio.pcm import NO_SAMPLES, SAMPLE_RATE, Converter, Floats, Samples, to_float, to_samples
from asr.errors import AuricleError

AudioSource: TypeAlias = str | os.PathLike[str] | BinaryIO

STDIN = "-"
AUDIO_SUFFIXES = frozenset(
    {
        ".aac",
        ".aif",
        ".aiff",
        ".amr",
        ".flac",
        ".m4a",
        ".mp3",
        ".oga",
        ".ogg",
        ".opus",
        ".wav",
        ".webm",
        ".wma",
    }
)

_RAW_SUFFIXES = (".raw", ".pcm")
_RAW_READ_BYTES = 1 << 16
# A pipe has no name, and FFmpeg takes bare PCM for MP3, so a header is the only sign of a container.
_HEADERS = (
    *(b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"caff", b"fLaC", b"OggS", b"#!AMR", b"FLV"),
    *(b"\x1aE\xdf\xa3", b"0&\xb2u", b"G@", b"ID3", b"\xff\xfb", b"\xff\xf3", b"\xff\xf1", b"\xff\xf9"),
)
# Containers round their timestamps, so a smaller hole than this is not a real one.
_MIN_GAP_S = 0.1
_MAX_GAP_S = 24 * 3600.0
# Encoder padding makes a whole file end a little before its stated length.
_MAX_SHORTFALL_S = 0.25
# Programs that stream a WAV state this size or more, to mean "unknown".
_UNKNOWN_WAV_BYTES = 0x7FF00000


class AudioFile:
    """An open file or pipe (`-` is standard input). Iterating it yields its sound, at the container's times.

    A file that breaks off yields all that it has and then raises. Files named .raw or .pcm hold bare
    16-bit mono PCM at 16 kHz, as does a pipe with no header if `raw_pipe` is set.
    """

    def __init__(self, source: AudioSource, *, raw_pipe: bool = False) -> None:
        self._container: InputContainer | None = None
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the stream"
        with self._faults(), ExitStack() as resources:
            if source == STDIN:
                self.name, source = "standard input", sys.stdin.buffer
            elif isinstance(source, str | os.PathLike):
                source = resources.enter_context(Path(source).open("rb"))
            self._file = source
            if not (self.name.lower().endswith(_RAW_SUFFIXES) or (raw_pipe and _is_bare_pipe(source))):
                container = _open_container(source, ignore_length=_may_outgrow_header(source))
                self._container = resources.enter_context(container)
                if not self._container.streams.audio:
                    raise AuricleError("it has no audio track")
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @property
    def duration_s(self) -> float | None:
        """The length that the container states, if it does."""
        duration = self._container.duration if self._container else None
        return duration / av.time_base if duration else None

    def __iter__(self) -> Iterator[Samples]:
        with self._faults():
            blocks = _decode(self._container, self._file) if self._container else _read_raw(self._file)
            empty = True
            for block in filter(len, blocks):
                empty = False
                yield block
            if empty:
                raise AuricleError("it holds no audio")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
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


def _is_bare_pipe(file: BinaryIO) -> bool:
    if not isinstance(file, io.BufferedReader) or (file.seekable() and file is not sys.stdin.buffer):
        return False
    start = file.peek(8)
    return not (start.startswith(_HEADERS) or start[4:8] == b"ftyp")


def _may_outgrow_header(file: BinaryIO) -> bool:
    """A WAV header counts to 4 GiB, and one in a pipe was written before the length was known."""
    return not file.seekable() or _size(file) >= 1 << 32


def _size(file: BinaryIO) -> int:
    """Measure a file, and rewind it."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def _read_raw(file: BinaryIO) -> Iterator[Samples]:
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    odd_byte = b""
    while data := read(_RAW_READ_BYTES):
        data = odd_byte + data
        odd_byte = data[len(data) // 2 * 2 :]
        yield to_float(np.frombuffer(data, "<i2", len(data) // 2))


def _open_container(file: BinaryIO, *, ignore_length: bool = False) -> InputContainer:
    # With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
    options = {"protocol_whitelist": "none"}
    if ignore_length:
        options["ignore_length"] = "1"
    try:
        return av.open(file, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        raise AuricleError("it is not an audio or video file, or its header is damaged") from error


def _decode(container: InputContainer, file: BinaryIO) -> Iterator[Samples]:
    stream = container.streams.best("audio")
    assert isinstance(stream, av.AudioStream)
    origin_s = (container.start_time or 0) / av.time_base
    converter = Converter(SAMPLE_RATE, 1)
    position_s = 0.0
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            continue  # One bad frame costs only its own few milliseconds.
        for frame in frames:
            block = _channels_first(frame)
            gap_s = 0.0 if frame.pts is None else frame.time - origin_s - position_s
            has_gap = _MIN_GAP_S < gap_s < _MAX_GAP_S
            if has_gap or (frame.sample_rate, len(block)) != (converter.rate, converter.channels):
                yield converter.flush()
                converter = Converter(frame.sample_rate, len(block))
            if has_gap:
                yield from _silence(gap_s)
                position_s += gap_s
            yield converter.feed(block)
            position_s += frame.samples / frame.sample_rate
    yield converter.flush()
    promised_s = _promised_length_s(container, stream, file, position_s)
    if promised_s - position_s > _MAX_SHORTFALL_S:
        raise AuricleError(f"it breaks off at {position_s:.1f} s of {promised_s:.1f} s")


def _promised_length_s(container: InputContainer, stream: av.AudioStream, file: BinaryIO, decoded_s: float) -> float:
    """The track's length as its header gives it, or 0 where FFmpeg could only guess."""
    kind = container.format.name
    if kind in ("wav", "mp3") and file.seekable():
        # FFmpeg trims these two formats' lengths to fit the file, so look at their headers again.
        file_bytes = _size(file)
        if kind == "mp3":
            with _open_container(cast(BinaryIO, SimpleNamespace(read=file.read))) as sizeless:
                return (sizeless.duration or 0) / av.time_base
        tag, stated_bytes = struct.unpack("<4sI", file.read(8))
        if tag == b"RIFF" and file_bytes < stated_bytes < _UNKNOWN_WAV_BYTES and stream.bit_rate:
            return decoded_s + (stated_bytes - file_bytes) * 8 / stream.bit_rate
    if not kind.startswith(("flac", "aiff", "mov", "matroska")):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if len(container.streams) > 1 or not container.duration:
        return 0.0
    return (container.duration - (container.start_time or 0)) / av.time_base


def _channels_first(frame: av.AudioFrame) -> Floats:
    pcm = frame.to_ndarray()
    return to_float(pcm if frame.format.is_planar else pcm.reshape(frame.samples, -1).T)


def _silence(seconds: float) -> Iterator[Samples]:
    for left in range(to_samples(seconds), 0, -SAMPLE_RATE):
        yield np.zeros(min(left, SAMPLE_RATE), np.float32)
