"""Going on after one bad file, so that it does not cost a long run its results."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from typer import Exit

from asr.errors import AuricleError
from asr.terminal import report

Result = TypeVar("Result")


class Faults:
    def __init__(self) -> None:
        self._any = False

    def surviving(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Each job's result. One that fails is reported and left out."""
        for job in jobs:
            try:
                yield job()
            except AuricleError as error:
                report(error)
                self._any = True

    def exit_if_any(self) -> None:
        if self._any:
            raise Exit(1)
