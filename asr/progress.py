"""Signs of life on stderr: progress (a bar on a terminal, an occasional line in a log) and the level meter."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.markup import escape
from rich.text import Text

from asr.audio.files import AudioFile
from asr.audio.pcm import SAMPLE_RATE, Samples

Item = TypeVar("Item")

# Work that ends sooner than this needs no bar.
_BAR_AFTER_S = 1.0
_LOG_EVERY_S = 30.0
_METER_FLOOR_DB = -70
_METER_CELL_DB = 2
_METER_EVERY_S = 0.1
_METER_FALL_DB = 50.0  # in a second, so that a syllable stays visible

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done so far."""
    stack = ExitStack()
    show: Callable[[float], None] | None = None
    show_at_s = time.monotonic() + (_BAR_AFTER_S if stderr.is_terminal else _LOG_EVERY_S)

    def report(done: float) -> None:
        nonlocal show, show_at_s
        if time.monotonic() < show_at_s:
            return
        if stderr.is_terminal:
            show = show or stack.enter_context(_bar(description, total))
            show(done)
        else:
            stderr.print(f"{description}: {f'{min(done / total, 1):.0%}' if total else f'{done:.0f} done'}")
            show_at_s = time.monotonic() + _LOG_EVERY_S

    with stack:
        yield report


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    from rich.progress import Progress  # Imported late: a short job is over sooner without it.

    with Progress(console=stderr, transient=True, redirect_stdout=Console().is_terminal) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda done: bar.update(task, completed=done)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with progress(description, len(items) if isinstance(items, Sized) else total) as report:
        for done, item in enumerate(items, start=1):
            yield item
            report(done)


def with_progress(file: AudioFile) -> Generator[Samples, None, None]:
    heard_s = 0.0
    with progress(Path(file.name).name, file.duration_s) as report:
        for block in file:
            yield block
            report(heard_s := heard_s + len(block) / SAMPLE_RATE)


def with_level_meter(blocks: Iterable[Samples], caption: Callable[[], str] = str) -> Generator[Samples, None, None]:
    """Pass blocks through. If stderr is a terminal, show their level, and under it whatever `caption` returns."""
    if not stderr.is_terminal:
        yield from blocks
        return
    from rich.live import Live

    level_db, shown, show_at_s = float(_METER_FLOOR_DB), None, 0.0
    with Live(console=stderr, auto_refresh=False, transient=True, redirect_stdout=Console().is_terminal) as live:
        for block in blocks:
            peak_db = 20 * np.log10(np.abs(block).max(initial=1e-9))
            level_db = max(float(peak_db), level_db - _METER_FALL_DB * len(block) / SAMPLE_RATE, _METER_FLOOR_DB)
            # Drawing costs more than listening to silence does, so it is done only for a change.
            now = _METER_CELL_DB * round(level_db / _METER_CELL_DB), caption()
            if now != shown and time.monotonic() >= show_at_s:
                shown, show_at_s = now, time.monotonic() + _METER_EVERY_S
                live.update(_meter(*now), refresh=True)
            yield block


def _meter(level_db: int, caption: str) -> Text:
    lit, unlit = ((db // _METER_CELL_DB) for db in (min(level_db, 0) - _METER_FLOOR_DB, -level_db))
    bar = ("█" * lit, "red" if level_db >= 0 else "green"), ("·" * unlit, "dim")
    lines = list(Text(caption).wrap(stderr, stderr.width)) if caption else []
    return Text("\n").join([Text.assemble(*bar, f" {level_db:4} dBFS"), *lines])
