"""Which files there are, and what each one's transcripts are called."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asr.audio.files import STDIN, walk_audio
from asr.errors import AuricleError
from asr.writers import Format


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
        if not (files := sorted(walk_audio(path, faults.append))):
            faults.append(AuricleError(f"{path}: it holds no audio or video files"))
        top = Path(path.resolve().name if len(folders) > 1 else "")
        yield from ((file, top / file.relative_to(path), True) for file in files)


def _key(path: Path | str) -> str:
    return str(path).casefold()  # Some file systems ignore case.
