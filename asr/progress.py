"""Signs of life on stderr: progress (a bar on a terminal, an occasional line in a log) and the level meter."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.markup import escape
from rich.progress import Progress
from rich.text import Text

from asr.audio.files import AudioFile
from asr.audio.pcm import SAMPLE_RATE, Samples

Item = TypeVar("Item")

# Work that ends sooner than this needs no bar.
_BAR_AFTER_S = 1.0
_LOG_EVERY_S = 30.0
_METER_FLOOR_DB = -70
_METER_CELLS = 35
_METER_FALL_DB = 2.0  # for each block, so that a syllable stays visible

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


def with_progress(file: AudioFile) -> Generator[Samples, None, None]:
    heard_s = 0.0
    with progress(Path(file.name).name, file.duration_s) as report:
        for block in file:
            yield block
            report(heard_s := heard_s + len(block) / SAMPLE_RATE)


def with_level_meter(blocks: Iterable[Samples]) -> Generator[Samples, None, None]:
    """Pass blocks through, showing their level if stderr is a terminal."""
    if not stderr.is_terminal:
        yield from blocks
        return
    level_db = float(_METER_FLOOR_DB)

    def meter() -> Text:
        cells = min(round(_METER_CELLS * (1 - level_db / _METER_FLOOR_DB)), _METER_CELLS)
        lit, unlit = ("█" * cells, "red" if level_db > -1 else "green"), ("·" * (_METER_CELLS - cells), "dim")
        return Text.assemble(lit, unlit, f" {level_db:4.0f} dBFS")

    with Live(
        console=stderr,
        get_renderable=meter,
        refresh_per_second=12,
        transient=True,
        redirect_stdout=Console().is_terminal,
    ):
        for block in blocks:
            peak_db = 20 * np.log10(np.abs(block).max(initial=1e-9))
            level_db = max(float(peak_db), level_db - _METER_FALL_DB, _METER_FLOOR_DB)
            yield block
