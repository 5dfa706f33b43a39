"""Bare PCM as it comes off a socket."""

import numpy as np

from asr.audio.pcm import Converter, Samples, to_float
from asr.errors import AuricleError

_RATES = range(8_000, 192_001)
_WIDTHS = range(1, 5)
_CHANNELS = range(1, 9)


class RawAudio:
    """Turns signed little-endian PCM, cut anywhere, into mono 16 kHz samples."""

    def __init__(self, rate: int, width: int = 2, channels: int = 1) -> None:
        self.format = rate, width, channels
        for name, value, allowed in zip(
            ("sample rate", "sample width", "number of channels"),
            self.format,
            (_RATES, _WIDTHS, _CHANNELS),
            strict=True,
        ):
            if not isinstance(value, int) or value not in allowed:
                raise AuricleError(f"the {name} must be a whole number from {allowed[0]} to {allowed[-1]}")
        self._converter, self._rest = Converter(rate, channels), b""

    def feed(self, data: bytes) -> Samples:
        _, width, channels = self.format
        data = self._rest + data
        whole = len(data) - len(data) % (width * channels)
        data, self._rest = data[:whole], data[whole:]
        if width == 3:  # NumPy has no such integer, so each gets a low byte of zero.
            pcm = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (1, 0))).view("<i4")
        else:
            pcm = np.frombuffer(data, f"<i{width}")
        return self._converter.feed(to_float(pcm.reshape(-1, channels).T))

    def flush(self) -> Samples:
        return self._converter.flush()
