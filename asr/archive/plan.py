"""Which files there are, and what each one's transcripts are called."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asr.audio.files import AUDIO_SUFFIXES, STDIN
from asr.errors import AuricleError
from asr.writers import Format

_MEDIA_SUFFIXES = AUDIO_SUFFIXES | {
    *(".ac3", ".aifc", ".ape", ".au", ".caf", ".m4b", ".mka", ".mp2", ".mpga", ".sph", ".spx", ".w64", ".wv"),
    *(".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".wmv"),
}


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: dict[Format, Path]  # empty for standard output
    walked: bool  # found in a folder, not named


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    faults: list[Exception] = field(default_factory=list)


def make_plan(inputs: Sequence[Path], folder: Path | None, formats: Sequence[Format]) -> Plan:
    """Sub-folders are mirrored, and no output replaces an input or another's output."""
    plan = Plan()
    found = list(_sources(inputs, plan.faults))
    stems = Counter(_key(name.parent / name.stem) for _, name, _ in found)
    taken = {_key(os.path.realpath(source)): f"the input {source}" for source, _, _ in found}
    for source, name, walked in found:
        base = name.parent / name.stem if stems[_key(name.parent / name.stem)] == 1 else name
        outputs = {each: folder / f"{base}.{each}" for each in formats} if folder else {}
        keys = {_key(os.path.realpath(path)): path for path in outputs.values()}
        if clash := next((key for key in keys if key in taken), None):
            problem = f"{keys[clash]} would replace {taken[clash]}"
            plan.faults.append(AuricleError(f"{source}: skipped, as {problem}; use another --output-dir"))
        else:
            taken |= dict.fromkeys(keys, f"the transcript of {source}")
            plan.jobs.append(Job(source, outputs, walked))
    return plan


def _sources(inputs: Sequence[Path], faults: list[Exception]) -> Iterator[tuple[Path, Path, bool]]:
    """(file, its name in the output folder, whether a walk found it). Several folders each keep their own name."""
    folders = {path for path in inputs if str(path) != STDIN and os.path.isdir(path)}  # noqa: PTH112  (never raises)
    for path in inputs:
        if path not in folders:
            yield path, Path("stdin" if str(path) == STDIN else path.name), False
            continue
        if not (files := sorted(_walk(path, faults))):
            faults.append(AuricleError(f"{path}: it holds no audio or video files"))
        top = Path(path.resolve().name if len(folders) > 1 else "")
        yield from ((file, top / file.relative_to(path), True) for file in files)


def _walk(folder: Path, faults: list[Exception]) -> Iterator[Path]:
    """Hidden names are passed over, and so are pipes. A linked folder is followed unless it leads back up."""
    for parent, folders, files in os.walk(folder, onerror=faults.append, followlinks=True):
        here = Path(parent)
        above = {each.resolve() for each in (here, *here.parents)}
        folders[:] = [name for name in folders if name[0] != "." and (here / name).resolve() not in above]
        for path in (here / name for name in files if name[0] != "."):
            if path.suffix.lower() in _MEDIA_SUFFIXES and (os.path.isfile(path) or not os.path.exists(path)):  # noqa: PTH110, PTH113
                yield path


def _key(path: Path | str) -> str:
    return str(path).casefold()  # Some file systems ignore case.
