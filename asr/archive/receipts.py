"""Remembering which of a folder's files are finished, and which transcripts are ours to replace."""

import hashlib
import json
import logging
import os
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from asr.archive.plan import Job
from asr.files import atomic, require_readable

FORMAT_VERSION = 1
FOLDER = ".auricle"

log = logging.getLogger(__name__)


class Receipts:
    """A small file for each transcript: what it was made from, how, and what was written."""

    def __init__(self, output_folder: Path, settings: dict[str, str]) -> None:
        """`settings` has, for each format, a text that changes whenever its transcripts would."""
        self._folder, self._settings = output_folder, settings
        # Noted before a file is read, so that one which is still growing is read again next time.
        self._versions: dict[Path, list[int]] = {}

    def unfinished(self, job: Job) -> Job:
        """The job with only the outputs that are missing or out of date. One that a person has corrected is neither."""
        try:
            status = job.source.stat()
        except OSError:
            return job
        self._versions[job.source] = [status.st_size, status.st_mtime_ns]
        outputs = {
            kind: path
            for kind, path in job.outputs.items()
            if not (path.exists() and self._read(path).get("made_from") == self._made_from(job, kind))
        }
        return replace(job, outputs=outputs)

    def make_way(self, job: Job, output: Path, new: Path) -> None:
        """Before `new` replaces it, set aside any file at `output` that is not this source's untouched transcript."""
        receipt = self._read(output)
        ours = receipt.get("written") if receipt.get("source") == os.path.realpath(job.source) else None
        if output.is_file() and _digest(output) not in (ours, _digest(new)):
            names = (output.with_name(f"{output.name}.{number}.bak") for number in count(1))
            kept = output.rename(next(name for name in names if not name.exists()))
            log.warning("%s was edited or came from elsewhere, so it is kept as %s", output, kept.name)
        self._path(output).unlink(missing_ok=True)

    def sign(self, job: Job, *, whole: bool) -> None:
        for kind, output in job.outputs.items():
            receipt = {
                "format_version": FORMAT_VERSION,
                "source": os.path.realpath(job.source),
                "made_from": self._made_from(job, kind) if whole else None,
                "written": _digest(output),
            }
            with atomic(self._path(output)) as scratch:
                scratch.write_text(json.dumps(receipt))

    def _made_from(self, job: Job, kind: str) -> dict[str, object]:
        return {"size_and_time": self._versions.get(job.source), "settings": self._settings[kind]}

    def _path(self, output: Path) -> Path:
        name = os.fsencode(output.relative_to(self._folder).as_posix())
        return self._folder / FOLDER / hashlib.sha256(name).hexdigest()[:32]

    def _read(self, output: Path) -> dict[str, Any]:
        """A missing or damaged receipt only means that the work is done again."""
        try:
            receipt = dict(json.loads(self._path(output).read_bytes()))
            require_readable(receipt["format_version"], FORMAT_VERSION, self._path(output))
        except (OSError, ValueError, TypeError, KeyError):
            return {}
        return receipt


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
