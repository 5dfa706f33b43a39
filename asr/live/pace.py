"""Deciding whether there is time for work that could be left undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

# Optional work stops once recognition as a whole takes this share of real time, so that a backlog always drains.
_SHARE = 0.5
_GRACE_S = 0.3
# So that one long stall, such as a laptop's sleep, is forgiven soon.
_MAX_DEBT_S = 10.0


class Pace:
    """Weighs the time spent working against the audio heard. It needs no word from the source about its backlog."""

    def __init__(self) -> None:
        self._debt_s = 0.0

    @property
    def has_time(self) -> bool:
        return self._debt_s < _GRACE_S

    def hear(self, seconds: float) -> None:
        self._debt_s = max(self._debt_s - _SHARE * seconds, 0.0)

    @contextmanager
    def working(self) -> Iterator[None]:
        started_s = perf_counter()
        yield
        self._debt_s = min(self._debt_s + perf_counter() - started_s, _MAX_DEBT_S)
