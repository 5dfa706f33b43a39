"""How every command behaves: results on stdout, messages on stderr, and one line for each fault."""

import gc
import io
import logging
import sys
from collections.abc import Callable
from typing import Any

import typer

from asr.errors import AuricleError
from asr.extras import advice
from asr.help import command_of
from asr.progress import stderr

_OWN_PACKAGES = ("asr", "wakeword", "export", "training", "benchmarks", "__main__")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage())


def new_app(description: str | None = None) -> typer.Typer:
    return typer.Typer(help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def report(error: Exception) -> None:
    has_path = isinstance(error, OSError) and error.filename
    message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and has_path else str(error)
    stderr.print(f"error: {' '.join(message.splitlines())}")


def run(app: typer.Typer) -> None:
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).handlers = [_Messages()]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    gc.freeze()  # The collector would walk all that was imported, again and again: a tenth of a short run.
    try:
        command_of(app)()
    except (AuricleError, OSError) as error:
        report(error)
        sys.exit(1)
    except MemoryError:
        report(AuricleError("out of memory: close other programs, or use a smaller model"))
        sys.exit(1)
    except ModuleNotFoundError as error:
        if not (line := advice(error.name or "")):
            raise
        report(AuricleError(line))
        sys.exit(1)


def run_script(main: Callable[..., Any]) -> None:
    """Run one function as a whole command."""
    app = new_app()
    app.command()(main)
    run(app)
