"""The folder in which a run keeps its settings, its packed speech and its checkpoint, so that it can resume."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock

from asr.corpora import Recording
from asr.errors import AuricleError
from asr.files import atomic, require_readable, require_unused
from training import processes
from training.speech import corpus
from training.speech.settings import Settings

FORMAT_VERSION = 1
RUN_FOLDER = "run"
CHECKPOINT = Path(RUN_FOLDER, "checkpoint.pt")


def prepare(settings: Settings, training: Sequence[Recording], held_out: Sequence[Recording], run: Path) -> Path:
    """Pack the speech, once for all the processes that see this folder. Another run's folder is refused."""
    listing = [
        [(each.path.name, each.path.stat().st_size, each.text) for each in part] for part in (training, held_out)
    ]
    wanted = {name: str(value) for name, value in asdict(settings).items() if name not in ("manifest", "validation")}
    wanted["list_of_recordings"] = hashlib.sha256(repr(listing).encode()).hexdigest()
    wanted["number_of_processes"] = str(processes.count())
    note, data = run / "settings.json", run / "data"
    run.mkdir(parents=True, exist_ok=True)
    with FileLock(run / "lock"):
        for scrap in run.glob(".partial-*"):  # from a run that was killed as it wrote
            (shutil.rmtree if scrap.is_dir() else Path.unlink)(scrap)
        if not note.exists():
            if {*run.parent.iterdir(), *run.iterdir()} - {run, run / "lock"}:
                require_unused(run.parent)
        elif changed := _changed(wanted, note):
            if (run.parent / CHECKPOINT).exists():
                raise AuricleError(
                    f"{run.parent}: it holds a run that differs in its {' and '.join(changed)}; "
                    "repeat that run's command to resume it, or name another --out"
                )
            shutil.rmtree(data, ignore_errors=True)
        with atomic(note) as scratch:
            scratch.write_text(json.dumps({"format_version": FORMAT_VERSION, **wanted}, indent=1))
        if not data.exists():
            corpus.pack(training, held_out, settings, data)
    return data


def _changed(wanted: dict[str, str], note: Path) -> list[str]:
    try:
        saved = json.loads(note.read_bytes())
        require_readable(saved["format_version"], FORMAT_VERSION, note)
    except (ValueError, LookupError, TypeError) as error:
        raise AuricleError(f"{note}: damaged; name another --out") from error
    return [name.replace("_", " ") for name, value in wanted.items() if saved.get(name) != value]
