"""Reading the sound of any audio or video file, or of a pipe, as a stream of 16 kHz blocks."""

import io
import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO, Self, TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer

from asr.audio import headers
from asr.audio.pcm import NO_SAMPLES, SAMPLE_RATE, Converter, Floats, Samples, to_float, to_samples
from asr.errors import AuricleError

AudioSource: TypeAlias = str | os.PathLike[str] | BinaryIO

STDIN = "-"
AUDIO_SUFFIXES = {
    *(".aac", ".aif", ".aiff", ".amr", ".flac", ".m4a", ".mp3"),
    *(".oga", ".ogg", ".opus", ".wav", ".webm", ".wma"),
}

_RAW_SUFFIXES = (".raw", ".pcm")
_RAW_READ_BYTES = 1 << 16
# At a few Hz, one small frame would resample to gigabytes.
_MIN_RATE = 100
# Containers round their timestamps, so a smaller hole than this is not a real one.
_MIN_GAP_S = 0.1
_MAX_GAP_S = 24 * 3600.0
# Encoder padding makes a whole file end a little before its stated length.
_MAX_SHORTFALL_S = 0.25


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
            self._file, self._start = source, headers.first_bytes(source)
            nameless = source is getattr(sys.stdin, "buffer", None) or not source.seekable()
            bare = raw_pipe and nameless and not headers.is_container(self._start)
            if not (bare or self.name.lower().endswith(_RAW_SUFFIXES)):
                endless = self._start.startswith(b"RIFF") and headers.may_outgrow_header(source)
                container = _open_container(source, ignore_length=endless)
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
            blocks = _decode(self._container, self._file, self._start) if self._container else _read_raw(self._file)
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


def _read_raw(file: BinaryIO) -> Iterator[Samples]:
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    odd_byte = b""
    while data := read(_RAW_READ_BYTES):
        data = odd_byte + data
        odd_byte = data[len(data) // 2 * 2 :]
        yield to_float(np.frombuffer(data, "<i2", len(data) // 2))


def _open_container(file: BinaryIO, *, ignore_length: bool) -> InputContainer:
    # With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
    options = {"protocol_whitelist": "none"}
    if ignore_length:
        options["ignore_length"] = "1"
        # If it could seek, FFmpeg would search the audio past the stated length for more of the header.
        file = cast(BinaryIO, SimpleNamespace(read=file.read))
    try:
        return av.open(file, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        raise AuricleError("it is not an audio or video file, or its header is damaged") from error


def _decode(container: InputContainer, file: BinaryIO, start: bytes) -> Iterator[Samples]:
    stream = container.streams.best("audio")
    assert isinstance(stream, av.AudioStream)
    if stream.codec_context is None:
        raise AuricleError("its audio is in a codec that FFmpeg cannot decode")
    decoder = _decoder(stream, big_endian=start.startswith(b"RIFX"))
    origin_s = (container.start_time or 0) / av.time_base
    converter = Converter(SAMPLE_RATE, 1)
    position_s, holes = 0.0, []
    for packet in container.demux(stream):
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue  # One bad frame costs only its own few milliseconds.
        for frame in frames:
            if frame.sample_rate < _MIN_RATE:
                raise AuricleError(f"its sample rate of {frame.sample_rate} Hz is too low to hold speech")
            block = _channels_first(frame)
            gap_s = 0.0 if frame.time is None else frame.time - origin_s - position_s
            has_gap = _MIN_GAP_S < gap_s < _MAX_GAP_S
            if has_gap or (frame.sample_rate, len(block)) != (converter.rate, converter.channels):
                yield converter.flush()
                converter = Converter(frame.sample_rate, len(block))
            if has_gap:
                yield from _silence(gap_s)
                holes.append((gap_s, position_s))
                position_s += gap_s
            yield converter.feed(block)
            position_s += frame.samples / frame.sample_rate
    yield converter.flush()
    promised_s = headers.promised_length_s(container, stream, file, position_s)
    if promised_s - position_s > _MAX_SHORTFALL_S:
        raise AuricleError(
            f"it breaks off at {position_s:.1f} s" + f" of {promised_s:.1f} s" * math.isfinite(promised_s)
        )
    # In a video or a call's recording a hole is a pause, but FLAC can get one only by damage.
    if container.format.name == "flac" and holes and max(holes)[0] > _MAX_SHORTFALL_S:
        raise AuricleError("it is damaged: {:.1f} s are missing from {:.1f} s on".format(*max(holes)))


def _decoder(stream: av.AudioStream, *, big_endian: bool) -> av.AudioCodecContext:
    """FFmpeg reads a big-endian WAV's header, but then takes its samples for little-endian, which is noise."""
    name = stream.codec_context.name
    if not (big_endian and name.endswith("le")):
        return stream.codec_context
    decoder = av.CodecContext.create(f"{name[:-2]}be", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate, decoder.layout = stream.sample_rate, stream.layout
    return decoder


def _channels_first(frame: av.AudioFrame) -> Floats:
    pcm = frame.to_ndarray()
    return to_float(pcm if frame.format.is_planar else pcm.reshape(frame.samples, -1).T)


def _silence(seconds: float) -> Iterator[Samples]:
    for left in range(to_samples(seconds), 0, -SAMPLE_RATE):
        yield np.zeros(min(left, SAMPLE_RATE), np.float32)
