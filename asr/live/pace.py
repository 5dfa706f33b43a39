"""Deciding how much time there is for work that could be left undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np

# Shares of real time. Past the first, partials are read the cheap way. Past the second they wait, so that a
# backlog always drains.
_SHARES = np.array([0.16, 0.5])
_GRACE_S = 0.3
# So that one long stall, such as a laptop's sleep, is forgiven after this much audio.
_MEMORY_S = 20.0


class Pace:
    """Weighs the time spent working against the audio heard. It needs no word from the source about its backlog."""

    def __init__(self) -> None:
        self._debts_s = np.zeros(len(_SHARES))

    @property
    def is_easy(self) -> bool:
        return bool(self._debts_s[0] < _GRACE_S)

    @property
    def has_time(self) -> bool:
        return bool(self._debts_s[1] < _GRACE_S)

    def hear(self, seconds: float) -> None:
        self._debts_s = np.maximum(self._debts_s - _SHARES * seconds, 0.0)

    @contextmanager
    def working(self) -> Iterator[None]:
        started_s = perf_counter()
        yield
        self._debts_s = np.minimum(self._debts_s + perf_counter() - started_s, _SHARES * _MEMORY_S)
