"""Reading input that may still be being written."""

import io
from typing import BinaryIO


def read_arrived(file: BinaryIO, most_bytes: int) -> bytes:
    """Wait for some bytes, but not for all that were asked for."""
    return file.read1(most_bytes) if isinstance(file, io.BufferedReader) else file.read(most_bytes)


class OneWay:
    """What FFmpeg reads a pipe through. It offers no seeking.

    PyAV prints and then drops a Ctrl+C that comes while it waits in `read`. Here that ends the input, and is kept.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._interrupted = file, False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._interrupted else read_arrived(self._file, size)
        except KeyboardInterrupt:
            self._interrupted = True
            return b""

    def raise_interrupt(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
