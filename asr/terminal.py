"""How every command behaves: results on stdout, messages on stderr, and one line for each fault."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Callable
from typing import Any

import typer

from asr.errors import AuricleError
from asr.help import command_of
from asr.progress import stderr

_OWN_PACKAGES = ("asr", "wakeword", "export", "training", "benchmarks", "__main__")
# The top-level modules that each extra provides.
_EXTRAS = {
    "train": "librosa matplotlib onnx onnx_ir onnxscript pypinyin pyroomacoustics scipy torch torchaudio",
    "serve": "anyio python_multipart starlette uvicorn websockets wyoming zeroconf",
    "cluster": "ray",
}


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
    # The collector would walk all that was imported, again and again and once more at exit: a seventh of a short run.
    gc.freeze()
    atexit.register(gc.freeze)
    try:
        command_of(app)()
    except (AuricleError, OSError) as error:
        report(error)
        sys.exit(1)
    except MemoryError:
        report(AuricleError("out of memory: close other programs, or use a smaller model"))
        sys.exit(1)
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if not (extra := next((name for name, modules in _EXTRAS.items() if module in modules.split()), None)):
            raise
        report(AuricleError(f'this needs {module}: run `pip install ".[{extra}]"` in Auricle\'s folder'))
        sys.exit(1)


def run_script(main: Callable[..., Any]) -> None:
    """Run one function as a whole command."""
    app = new_app()
    app.command()(main)
    run(app)
