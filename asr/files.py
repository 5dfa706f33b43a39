"""Writing files and folders whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asr.errors import AuricleError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            path.rmdir()  # Windows puts no folder in place of another, even an empty one.
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def require_unused(folder: Path) -> None:
    """Refuse, before any long work, an output folder that already holds something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise AuricleError(f"{folder}: it already exists; remove it or name another folder")


def require_readable(version: int, newest: int, name: object) -> None:
    """Refuse a stored file whose format is newer than this release knows."""
    if version > newest:
        raise AuricleError(f"{name}: made by a later release; upgrade auricle")
