"""Audio that has arrived and waits to be heard."""

import asyncio

# The most that is heard in one turn, so that a client which sends a whole file at once holds up no other.
_TURN_BYTES = 1 << 17


class Backlog:
    """What waits is taken together, so a stream that falls behind skips partials. When full, it stalls the sender."""

    def __init__(self) -> None:
        self._data, self._ended = bytearray(), False
        self._filled, self._emptied = asyncio.Event(), asyncio.Event()

    async def put(self, data: bytes) -> None:
        self._data += data
        self._filled.set()
        while len(self._data) >= _TURN_BYTES:
            self._emptied.clear()
            await self._emptied.wait()

    def end(self) -> None:
        self._ended = True
        self._filled.set()

    async def take(self) -> bytes:
        """Empty only at the end."""
        while not (self._data or self._ended):
            self._filled.clear()
            await self._filled.wait()
        taken = bytes(self._data[:_TURN_BYTES])
        del self._data[:_TURN_BYTES]
        self._emptied.set()
        return taken
