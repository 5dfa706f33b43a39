"""A live microphone, as the same stream of blocks that a file gives."""

import logging
import queue
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, Self

import numpy as np

from asr.audio import portaudio
from asr.audio.pcm import Converter, Floats, Samples, to_samples
from asr.errors import AuricleError

_BLOCK_S = 0.04
_MAX_BACKLOG_S = 60
_STALL_S = 3.0
_RECONNECT_S = 10.0
_MUTED_S = 10.0

log = logging.getLogger(__name__)


class Microphone(Iterator[Samples]):
    """What an input hears, for ever: the default one, or the one with this number or with `name` in its name.

    It never goes deaf in silence: lost audio and a muted input are logged, and a microphone that vanishes is
    waited for, then reported.
    """

    def __init__(self, name: str | None = None) -> None:
        self._input = _Input(name)
        # Numbers shift when a device is unplugged, so it is looked for again by its name.
        self._name = self._input.name if name and name.isdecimal() else name
        self._blocks = self._listen()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __next__(self) -> Samples:
        return next(self._blocks)

    def discard(self) -> None:
        """Turn all that is waiting into silence of the same length, such as the program's own spoken reply."""
        self._input.discard()

    def close(self) -> None:
        self._blocks.close()
        self._input.close()

    def _listen(self) -> Generator[Samples, None, None]:
        while True:
            with closing(self._input):
                yield from self._input.blocks()
            log.warning("The microphone stopped; waiting for it to come back.")
            self._input = _reconnect(self._name)
            log.warning("The microphone is back.")


def _reconnect(name: str | None) -> "_Input":
    give_up_at_s = time.monotonic() + _RECONNECT_S
    while time.monotonic() < give_up_at_s:
        try:
            portaudio.rescan()
            return _Input(name)
        except AuricleError:
            time.sleep(0.5)
    raise AuricleError(f"the microphone has been gone for {_RECONNECT_S:.0f} s: check its cable and the sound server")


class _Input:
    """One opening of a device."""

    def __init__(self, name: str | None) -> None:
        self._queue: queue.Queue[tuple[int, Floats]] = queue.Queue(round(_MAX_BACKLOG_S / _BLOCK_S))
        self._overflowed = False
        # Counts of blocks. Each has one writer, so the two threads need no lock.
        self._arrived = self._given = self._discarded_until = 0
        device = portaudio.find_input(name)
        self.name, self._converter = device.name, Converter(device.rate, device.channels)
        self._stream = portaudio.start(device, _BLOCK_S, self._enqueue)

    def blocks(self) -> Iterator[Samples]:
        """Ends when the device stops giving audio."""
        zero_blocks = 0
        while True:
            try:
                number, block = self._queue.get(timeout=_STALL_S)
            except queue.Empty:
                return
            if self._overflowed:
                self._overflowed = False
                log.warning("Some audio was lost: the machine is not keeping up with the microphone.")
            zero_blocks = 0 if block.any() else zero_blocks + 1
            if zero_blocks == round(_MUTED_S / _BLOCK_S):
                # macOS answers a program that may not use the microphone with zeros.
                log.warning("The microphone has given only zeros for %.0f s: is it muted, or not permitted?", _MUTED_S)
            # Silence stands in for what found the queue full, so that times stay true.
            for _ in range(number - self._given):
                yield np.zeros(to_samples(_BLOCK_S), np.float32)
            self._given = number + 1
            yield self._converter.feed(block if number >= self._discarded_until else np.zeros_like(block))

    def discard(self) -> None:
        self._discarded_until, self._overflowed = self._arrived, False

    def close(self) -> None:
        self._stream.close()

    def _enqueue(self, block: Floats, _frames: int, _time: object, status: Any) -> None:
        """Runs on PortAudio's thread, so it only copies."""
        if status.input_overflow or self._queue.full():
            self._overflowed = True
        if not self._queue.full():
            self._queue.put_nowait((self._arrived, block.T.copy()))
        self._arrived += 1
