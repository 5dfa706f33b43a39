"""Decoding a container's sound through FFmpeg, at the container's own times."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from asr.audio import headers
from asr.audio.pcm import SAMPLE_RATE, Converter, Floats, Samples, to_float, to_samples
from asr.audio.pipes import OneWay
from asr.errors import AuricleError

# At a few Hz, one small frame would resample to gigabytes.
_MIN_RATE = 100
# A lossy codec overshoots 1 a little, and a damaged frame by any amount.
_LOUDEST = 2.0
# Containers round their timestamps, so a smaller hole than this is not a real one.
_MIN_GAP_S = 0.1
_MAX_GAP_S = 24 * 3600.0
# Encoder padding makes a whole file end a little before its stated length.
_MAX_SHORTFALL_S = 0.25
# A WAV header says all there is to know, but FFmpeg would study seconds of audio before it gave any.
_ENDLESS_WAV = {"ignore_length": "1", "max_probe_packets": "1", "analyzeduration": "1"}


class Container:
    """A file that FFmpeg has opened. `start` is its first bytes."""

    def __init__(self, file: BinaryIO, start: bytes) -> None:
        self._file, self._start, self._one_way = file, start, OneWay(file)
        # If it could seek, FFmpeg would search an endless WAV's audio for more of the header.
        endless = start.startswith(b"RIFF") and headers.may_outgrow_header(file)
        source = file if file.seekable() and not endless else cast(BinaryIO, self._one_way)
        # With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
        options = {"protocol_whitelist": "none"} | (_ENDLESS_WAV if endless else {})
        try:
            self._input = av.open(source, "r", container_options=options, metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            raise AuricleError("it is not an audio or video file, or its header is damaged") from error
        finally:
            self._one_way.raise_interrupt()
        self.duration_s = self._input.duration / av.time_base if self._input.duration else None

    def blocks(self) -> Iterator[Samples]:
        """A file with no sound to give is refused at once."""
        if not self._input.streams.audio:
            raise AuricleError("it has no audio track")
        if not isinstance(stream := self._input.streams.best("audio"), av.AudioStream):
            raise AuricleError("its audio track is empty or damaged")
        if stream.codec_context is None:
            raise AuricleError("its audio is in a codec that FFmpeg cannot decode")
        return self._blocks(stream)

    def close(self) -> None:
        self._input.close()

    def _blocks(self, stream: av.AudioStream) -> Iterator[Samples]:
        try:
            yield from _decode(self._input, stream, self._file, self._start)
        except av.FFmpegError as error:
            raise AuricleError(error.strerror) from error
        finally:
            self._one_way.raise_interrupt()


def _decode(container: InputContainer, stream: av.AudioStream, file: BinaryIO, start: bytes) -> Iterator[Samples]:
    decoder = _decoder(stream, big_endian=start.startswith(b"RIFX"))
    origin_s = (container.start_time or 0) / av.time_base
    converter = Converter(SAMPLE_RATE, 1)
    position_s, holes = 0.0, []
    for packet in _packets(container, stream):
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            continue  # One bad frame costs only its own few milliseconds.
        for frame in frames:
            if frame.sample_rate < _MIN_RATE:
                raise AuricleError(f"its sample rate of {frame.sample_rate} Hz is too low to hold speech")
            block = _channels_first(frame)
            if not stream.codec_context.name.startswith("pcm_"):
                block = block.clip(-_LOUDEST, _LOUDEST)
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


def _packets(container: InputContainer, stream: av.AudioStream) -> "Iterator[av.Packet[av.AudioStream]]":
    # After our last packet, PyAV trips over any stream that began mid-file, as a broadcast's can.
    with suppress(IndexError):
        yield from container.demux(stream)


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
    # PyAV's own conversion knows every sample format but this one.
    is_wide = frame.format.name == "s64"
    count = frame.samples * frame.layout.nb_channels
    pcm = np.frombuffer(bytes(frame.planes[0]), np.int64, count) if is_wide else frame.to_ndarray()
    return to_float(pcm if frame.format.is_planar else pcm.reshape(frame.samples, -1).T)


def _silence(seconds: float) -> Iterator[Samples]:
    for left in range(to_samples(seconds), 0, -SAMPLE_RATE):
        yield np.zeros(min(left, SAMPLE_RATE), np.float32)
