"""Sharing files among this machine's cores. Threads would queue for the interpreter, so workers are processes."""

import multiprocessing
import os
import signal
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from asr.archive.hearing import Finishes, Heard, Setup, hear, lost
from asr.errors import AuricleError

_TRIES = 2


class _Worker:
    """Each has a pipe of its own. In the standard pools one worker's death breaks the pool, or hangs it."""

    def __init__(self, setup: Setup) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, setup), daemon=True)
        self._process.start()
        far_end.close()

    def give(self, source: Path) -> None:
        with suppress(OSError):  # If it has died, `take` will say so.
            self.pipe.send(source)

    def take(self) -> Heard | None:
        """None if the worker has died."""
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            return None
        if isinstance(answer, AuricleError):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def hear_all(sources: Sequence[Path], setup: Setup, workers: int) -> Finishes:
    """A file whose worker dies is given to a new one."""
    # Workers inherit this. Without it NumPy gives each of them a spinning thread on every core.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    waiting, tries = deque(range(len(sources))), Counter[int]()
    busy: dict[_Worker, int] = {}

    def employ(worker: _Worker) -> None:
        busy[worker] = index = waiting.popleft()
        tries[index] += 1
        worker.give(sources[index])

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                employ(_Worker(setup))
            if not (ready := wait([worker.pipe for worker in busy], timeout=1)):
                yield None
            for worker in [worker for worker in busy if worker.pipe in ready]:
                heard, index = worker.take(), busy.pop(worker)
                if heard and waiting:
                    employ(worker)
                else:
                    worker.stop()
                if heard or tries[index] == _TRIES:
                    yield index, heard or lost(sources[index])
                else:
                    waiting.appendleft(index)
    finally:
        for worker in busy:
            worker.stop()


def _serve(pipe: Connection, setup: Setup) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        try:
            while True:
                pipe.send(hear(pipe.recv(), setup))
        except AuricleError as error:
            pipe.send(error)
