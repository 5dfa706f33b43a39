"""Decoding a container's sound through FFmpeg, at the container's own times."""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from asr.audio import headers
from asr.audio.pcm import SAMPLE_RATE, Converter, Floats, Samples, to_float, to_samples
from asr.errors import AuricleError

# At a few Hz, one small frame would resample to gigabytes.
_MIN_RATE = 100
# Containers round their timestamps, so a smaller hole than this is not a real one.
_MIN_GAP_S = 0.1
_MAX_GAP_S = 24 * 3600.0
# Encoder padding makes a whole file end a little before its stated length.
_MAX_SHORTFALL_S = 0.25


def open_container(file: BinaryIO, *, ignore_length: bool) -> InputContainer:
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


def decode(container: InputContainer, file: BinaryIO, start: bytes) -> Iterator[Samples]:
    """`start` is the file's first bytes."""
    try:
        yield from _decode(container, file, start)
    except av.FFmpegError as error:
        raise AuricleError(error.strerror) from error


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
