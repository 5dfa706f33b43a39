"""The few facts about a file's header that FFmpeg does not pass on."""

import io
import math
import os
import re
import struct
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

_TICKS_PER_S = 1_000_000  # FFmpeg's unit for a container's times
_SIGNATURES = (
    *(b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"caff", b"fLaC", b"OggS", b"#!AMR", b"FLV"),
    *(b"\x1aE\xdf\xa3", b"0&\xb2u", b"G@", b"ID3", b"\xff\xf1", b"\xff\xf9"),
    *(b"\xff\xfb", b"\xff\xfa", b"\xff\xf3", b"\xff\xf2", b"\xff\xe3"),
)
# Programs that stream a WAV state this size or more, to mean "unknown".
_UNKNOWN_WAV_BYTES = 0x7FF00000
_MP3_SEARCH_BYTES = 2048
_MAX_OGG_PAGE_BYTES = 65_307
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)


def first_bytes(file: BinaryIO) -> bytes:
    """Without using them up."""
    if isinstance(file, io.BufferedReader):
        return file.peek(8)[:8]
    return _read_at(file, 0, 8) if file.seekable() else b""


def is_container(start: bytes) -> bool:
    """FFmpeg takes bare PCM for MP3, so in a pipe, which has no name, a signature is the only sign."""
    return start.startswith(_SIGNATURES) or start[4:8] == b"ftyp"


def may_outgrow_header(file: BinaryIO) -> bool:
    """A WAV header counts to 4 GiB, and one in a pipe was written before the length was known."""
    return not file.seekable() or _size(file) >= 1 << 32


def promised_length_s(container: "InputContainer", stream: "AudioStream", file: BinaryIO, decoded_s: float) -> float:
    """The track's length as its header gives it, or 0 where FFmpeg could only guess; infinite if an end is missing."""
    kind = container.format.name
    # FFmpeg trims these formats' lengths to fit the file.
    if kind == "wav" and file.seekable():
        return decoded_s * _wav_bytes(file) / _size(file)
    if kind == "mp3" and file.seekable() and (stated_bytes := _mp3_bytes(file)):
        return max(decoded_s * stated_bytes / _size(file), (container.duration or 0) / _TICKS_PER_S)
    if kind == "ogg" and file.seekable():
        return 0.0 if _ends_with_whole_page(file) else math.inf
    if not kind.startswith(("flac", "aiff", "mov", "matroska")):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if len(container.streams) > 1 or not container.duration:
        return 0.0
    return (container.duration - (container.start_time or 0)) / _TICKS_PER_S


def _wav_bytes(file: BinaryIO) -> int:
    tag, size = struct.unpack("<4sI", _read_at(file, 0, 8))
    return size if tag == b"RIFF" and size < _UNKNOWN_WAV_BYTES else 0


def _mp3_bytes(file: BinaryIO) -> int:
    """From the Xing header, which follows the ID3 tag and gives a count of frames and then of bytes."""
    tag = _read_at(file, 0, 10)
    tag_bytes = sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0
    xing = _XING.search(_read_at(file, tag_bytes, _MP3_SEARCH_BYTES))
    return tag_bytes + int.from_bytes(xing[1]) if xing else 0


def _ends_with_whole_page(file: BinaryIO) -> bool:
    """An Ogg page has 27 bytes of header, the last a count of the segment lengths that follow."""
    tail = _read_at(file, max(_size(file) - _MAX_OGG_PAGE_BYTES, 0), _MAX_OGG_PAGE_BYTES)
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) >= 27 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    data = file.read(count)
    file.seek(0)
    return data


def _size(file: BinaryIO) -> int:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
