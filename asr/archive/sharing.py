"""Choosing who transcribes the files: this process, one process for each core, or a cluster."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from asr.archive.hearing import Heard, Setup
from asr.audio.files import STDIN, AudioFile
from asr.errors import AuricleError
from asr.models.checkpoint import locate
from asr.models.store import cached
from asr.progress import progress, with_progress
from asr.recognizer.languages import AUTO
from asr.recognizer.recognizer import to_passage
from asr.runtime import usable_cores

Results = Generator[tuple[int, Heard], None, None]

# Less audio than this is done before a worker would have started.
_MIN_BYTES_TO_SHARE = 1_000_000
# Each worker holds its own model, so larger models get fewer workers with more threads.
_MODEL_BYTES_PER_CORE = 400_000_000


def hear_each(sources: Sequence[Path], setup: Setup, *, ray: str | None, in_order: bool) -> Results:
    """Each file's index and result. Take all of a result's passages before asking for the next."""
    sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in sources]  # noqa: PTH113, PTH202
    streams = any(str(path) == STDIN or _is_pipe(path) for path in sources)
    if ray and streams:
        raise AuricleError("a cluster cannot read this machine's pipes: give --ray files")
    cores = setup.hardware.threads or usable_cores()
    worth_sharing = sum(sizes) - max(sizes, default=0) >= _MIN_BYTES_TO_SHARE and cores > 1 and not streams
    workers = _workers(setup, cores, sizes) if worth_sharing and not ray else 1
    if not sources or (workers == 1 and not ray):
        results = _here(sources, setup)
    else:
        # The longest go first, so that no core is left alone with one at the end.
        order = sorted(range(len(sources)), key=lambda index: 0 if in_order else -sizes[index])
        queue = [sources[index] for index in order]
        shared = _on_cluster(queue, setup, ray) if ray else _on_cores(queue, setup, cores, workers)
        results = _renumbered(shared, order, in_order=in_order)
    with closing(results), progress(f"{len(sources)} files", len(sources)) as show:
        for done, result in enumerate(results, start=1):
            yield result
            if len(sources) > 1:
                show(done)


def _is_pipe(path: Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113  (Path's raise for long names)


def _workers(setup: Setup, cores: int, sizes: Sequence[int]) -> int:
    """No more than the files can keep busy. A GPU is best fed by one."""
    if setup.hardware.uses_cuda():
        return 1
    models = setup.recognizer().models
    models.check(setup.options)
    digest = models.get(english=True).digest
    model_bytes = min((each.size_bytes for each in cached() if each.digest == digest), default=0)
    return max(min(cores // (model_bytes // _MODEL_BYTES_PER_CORE + 1), round(sum(sizes) / max(sizes))), 1)


def _here(sources: Sequence[Path], setup: Setup) -> Results:
    for index, source in enumerate(sources):
        try:
            audio = AudioFile(str(source))
        except AuricleError as error:
            yield index, Heard(fault=error)
            continue
        with audio:
            # The model is loaded only now, so that a mistyped file name costs no download.
            heard = Heard()
            readings = setup.recognizer().readings(heard.until_fault(with_progress(audio)), setup.options)
            heard.passages = map(to_passage, readings)
            yield index, heard


def _on_cores(sources: Sequence[Path], setup: Setup, cores: int, workers: int) -> Results:
    from asr.archive.local import hear_all

    return hear_all(sources, replace(setup, hardware=replace(setup.hardware, threads=cores // workers)), workers)


def _on_cluster(sources: Sequence[Path], setup: Setup, address: str) -> Results:
    from asr.archive.cluster import hear_all

    model = setup.model if setup.model == AUTO or isinstance(locate(setup.model), str) else str(locate(setup.model))
    return hear_all(
        sources, Setup(model, replace(setup.hardware, threads=setup.hardware.threads or 1), setup.options), address
    )


def _renumbered(results: Results, order: Sequence[int], *, in_order: bool) -> Results:
    with closing(results):
        yield from ((order[index], heard) for index, heard in (_sorted(results) if in_order else results))


def _sorted(results: Results) -> Iterator[tuple[int, Heard]]:
    early, due = {}, 0
    for index, heard in results:
        early[index] = heard
        while due in early:
            yield due, early.pop(due)
            due += 1
