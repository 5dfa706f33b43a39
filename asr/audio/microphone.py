"""A live microphone, as the same stream of blocks that a file gives."""

import logging
import queue
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from asr.audio.pcm import SAMPLE_RATE, Converter, Floats, Samples
from asr.errors import AuricleError

_BLOCK_S = 0.04
_MAX_BACKLOG_S = 60
_STALL_S = 3.0
_RECONNECT_S = 10.0
_MUTED_S = 10.0

log = logging.getLogger(__name__)


def microphone(name: str | None = None) -> Iterator[Samples]:
    """Open the default input, or the one whose name contains `name`, and yield what it hears for ever.

    It never goes deaf in silence: lost audio and a muted input are logged, and a microphone that vanishes is
    waited for, then reported.
    """
    return _listen(_Input(name), name)


def _listen(source: "_Input", name: str | None) -> Iterator[Samples]:
    while True:
        with closing(source):
            yield from _noting_silence(source.blocks())
        log.warning("The microphone stopped; waiting for it to come back.")
        source = _reconnect(name)
        log.warning("The microphone is back.")


def _reconnect(name: str | None) -> "_Input":
    sounddevice, give_up_at_s = _sounddevice(), time.monotonic() + _RECONNECT_S
    while time.monotonic() < give_up_at_s:
        # PortAudio lists devices only when it starts, and sounddevice has no public way to restart it.
        sounddevice._terminate()
        sounddevice._initialize()
        try:
            return _Input(name)
        except AuricleError:
            time.sleep(0.5)
    raise AuricleError(f"the microphone has been gone for {_RECONNECT_S:.0f} s: check its cable and the sound server")


def _noting_silence(blocks: Iterator[Samples]) -> Iterator[Samples]:
    silent_s = 0.0
    for block in blocks:
        before_s, silent_s = silent_s, 0.0 if block.any() else silent_s + len(block) / SAMPLE_RATE
        if before_s < _MUTED_S <= silent_s:
            log.warning("The microphone has given only zeros for %.0f s: is it muted?", _MUTED_S)
        yield block


def _sounddevice() -> Any:
    try:
        import sounddevice  # Imported late: it loads PortAudio, which files do not need.
    except OSError as error:
        raise AuricleError("a microphone needs PortAudio: install it (`apt install libportaudio2`)") from error
    return sounddevice


class _Input:
    """One opening of a device."""

    def __init__(self, name: str | None) -> None:
        sounddevice = _sounddevice()
        self._queue: queue.Queue[Floats] = queue.Queue(round(_MAX_BACKLOG_S / _BLOCK_S))
        self._overflowed = False
        try:
            device = sounddevice.query_devices(int(name) if name and name.isdecimal() else name, "input")
            # Every device offers its own rate, and some offer neither 16 kHz nor mono.
            rate, channels = round(device["default_samplerate"]), min(device["max_input_channels"], 2)
            self._stream = sounddevice.InputStream(
                rate, round(rate * _BLOCK_S), device["index"], channels, "float32", callback=self._enqueue
            )
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            inputs = [repr(each["name"]) for each in sounddevice.query_devices() if each["max_input_channels"]]
            if not inputs:
                raise AuricleError("no microphone found: connect one, or give --input FILE") from error
            raise AuricleError(
                f"cannot open the microphone {name or '(default)'!r}: --mic takes one of {', '.join(inputs)}"
            ) from error
        self._converter = Converter(rate, channels)

    def blocks(self) -> Iterator[Samples]:
        """Ends when the device stops giving audio."""
        while True:
            try:
                block = self._queue.get(timeout=_STALL_S)
            except queue.Empty:
                return
            if self._overflowed:
                self._overflowed = False
                log.warning("Some audio was lost: the machine is not keeping up with the microphone.")
            yield self._converter.feed(block)

    def close(self) -> None:
        self._stream.close()

    def _enqueue(self, block: Floats, _frames: int, _time: object, status: Any) -> None:
        """Runs on PortAudio's thread, so it only copies."""
        if status.input_overflow or self._queue.full():
            self._overflowed = True
        if not self._queue.full():
            self._queue.put_nowait(block.T.copy())
