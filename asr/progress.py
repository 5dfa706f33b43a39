"""Progress on stderr: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

Item = TypeVar("Item")

# Work that ends sooner than this needs no bar.
_BAR_AFTER_S = 1.0
_LOG_EVERY_S = 30.0

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done so far."""
    bar = Progress(console=stderr, transient=True, redirect_stdout=Console().is_terminal)
    task = bar.add_task(escape(description), total=total)
    show_at_s = time.monotonic() + (_BAR_AFTER_S if stderr.is_terminal else _LOG_EVERY_S)

    def report(done: float) -> None:
        nonlocal show_at_s
        bar.update(task, completed=done)
        if time.monotonic() < show_at_s:
            return
        if stderr.is_terminal:
            bar.start()
        else:
            stderr.print(f"{description}: {f'{min(done / total, 1):.0%}' if total else f'{done:.0f} done'}")
            show_at_s = time.monotonic() + _LOG_EVERY_S

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with progress(description, len(items) if isinstance(items, Sized) else total) as report:
        for done, item in enumerate(items, start=1):
            yield item
            report(done)
