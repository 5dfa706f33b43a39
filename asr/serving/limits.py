"""How much a server takes on, and how it says no."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from asr.errors import AuricleError

# The most that one Wyoming event or WebSocket message may hold: over two minutes of audio.
MAX_MESSAGE_BYTES = 4 << 20


@dataclass(frozen=True)
class Limits:
    upload_mb: float = 100
    audio_minutes: float = 240  # of one request, once decoded
    connections: int = 256  # on each port
    streams: int = 32  # live ones
    queue: int = 16  # uploads that are being transcribed or waiting their turn
    idle_s: float = 30  # how long a client may stall
    finish_s: float = 300  # how long a stopping server goes on with the uploads in hand

    def check_length(self, seconds: float) -> None:
        if seconds > 60 * self.audio_minutes:
            raise RefusedError(
                f"the audio is longer than {self.audio_minutes:g} minutes: split it, or raise --max-minutes",
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            )


class RefusedError(AuricleError):
    """A refusal whose cause has an HTTP status of its own."""

    def __init__(self, message: str, status: HTTPStatus) -> None:
        super().__init__(message)
        self.status = status


class Room:
    """A fixed capacity that refuses at once when it is full."""

    def __init__(self, capacity: float, what: str) -> None:
        self._capacity, self._what, self._lock = capacity, what, threading.Lock()
        self.used = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        with self.share() as grow:
            grow(1)
            yield

    @contextmanager
    def share(self) -> Iterator[Callable[[int], None]]:
        """Yield a function that takes some more. All of it is given back at the end."""
        taken = 0

        def grow(amount: int) -> None:
            nonlocal taken
            with self._lock:
                if self.used + amount > self._capacity:
                    raise RefusedError(f"too many {self._what}: try again shortly", HTTPStatus.TOO_MANY_REQUESTS)
                self.used, taken = self.used + amount, taken + amount

        try:
            yield grow
        finally:
            with self._lock:
                self.used -= taken
