"""Choosing who transcribes the files: this process, one process for each core, or a cluster."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from asr.archive.hearing import Finishes, Heard, Setup
from asr.audio.files import STDIN, AudioFile
from asr.errors import AuricleError
from asr.models.checkpoint import locate
from asr.models.store import cached
from asr.progress import progress, with_progress
from asr.recognizer.languages import AUTO
from asr.runtime import usable_cores

# Less audio than this is done before a worker would have started.
_MIN_BYTES_TO_SHARE = 1_000_000
# Fewer files than this are better printed as they are heard.
_MIN_PRINTED_FILES_TO_SHARE = 5
# Each worker holds its own model, so larger models get fewer workers with more threads.
_MODEL_BYTES_PER_CORE = 400_000_000


def hear_each(
    sources: Sequence[Path], setup: Setup, *, ray: str | None, in_order: bool
) -> Generator[tuple[int, Heard], None, None]:
    """Each file's index and result. Take all of a result's passages before asking for the next."""
    # Unlike Path's, these functions do not raise for a name that is too long or is in a forbidden folder.
    sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in sources]  # noqa: PTH113, PTH202
    pipes = any(str(path) == STDIN or (os.path.exists(path) and not path.is_file()) for path in sources)  # noqa: PTH110
    if ray and pipes:
        raise AuricleError("a cluster cannot read this machine's pipes: give --ray files")
    alone = pipes or (in_order and len(sources) < _MIN_PRINTED_FILES_TO_SHARE)
    workers = 1 if ray or alone else _workers(setup, sizes)
    order = list(range(len(sources)))
    if (ray or workers > 1) and not in_order:
        order.sort(key=lambda index: -sizes[index])  # so that no core is left alone with a long file at the end
    queue = [sources[index] for index in order]
    finishes = _on_cluster(queue, setup, ray) if ray and queue else _on_cores(queue, setup, workers)
    with closing(finishes):
        results = _with_progress(finishes, len(queue)) if len(queue) > 1 else filter(None, finishes)
        yield from ((order[index], heard) for index, heard in (_in_order(results) if in_order else results))


def _cores(setup: Setup) -> int:
    return setup.hardware.threads or usable_cores()


def _workers(setup: Setup, sizes: Sequence[int]) -> int:
    """No more than the files can keep busy. A GPU is best fed by one."""
    if _cores(setup) == 1 or sum(sizes) - max(sizes, default=0) < _MIN_BYTES_TO_SHARE or setup.hardware.uses_cuda():
        return 1
    models = setup.recognizer().models
    models.check(setup.options)
    digest = models.get(english=True).digest
    model_bytes = min((each.size_bytes for each in cached() if each.digest == digest), default=0)
    return max(min(_cores(setup) // (model_bytes // _MODEL_BYTES_PER_CORE + 1), round(sum(sizes) / max(sizes))), 1)


def _on_cores(sources: Sequence[Path], setup: Setup, workers: int) -> Finishes:
    if workers == 1:
        return _here(sources, setup)
    from asr.archive.local import hear_all

    return hear_all(sources, _with_threads(setup, _cores(setup) // workers), workers)


def _on_cluster(sources: Sequence[Path], setup: Setup, address: str) -> Finishes:
    from asr.archive.cluster import hear_all

    anywhere = replace(setup, model=AUTO if setup.model == AUTO else str(locate(setup.model)))
    return hear_all(sources, _with_threads(anywhere, setup.hardware.threads or 1), address)


def _with_threads(setup: Setup, threads: int) -> Setup:
    return replace(setup, hardware=replace(setup.hardware, threads=threads))


def _here(sources: Sequence[Path], setup: Setup) -> Finishes:
    for index, source in enumerate(sources):
        try:
            audio = AudioFile(str(source))
        except AuricleError as error:
            yield index, Heard(fault=error)
            continue
        with audio:
            # The model is loaded only now, so that a mistyped file name costs no download.
            heard = Heard()
            heard.passages = heard.of(with_progress(audio), setup.recognizer(), setup.options)
            yield index, heard


def _with_progress(finishes: Finishes, count: int) -> Iterator[tuple[int, Heard]]:
    done = 0
    with progress(f"{count} files", count) as show:
        for finish in finishes:
            if finish:
                yield finish
                done += 1
            show(done)


def _in_order(results: Iterator[tuple[int, Heard]]) -> Iterator[tuple[int, Heard]]:
    early, due = {}, 0
    for index, heard in results:
        early[index] = heard
        while due in early:
            yield due, early.pop(due)
            due += 1
