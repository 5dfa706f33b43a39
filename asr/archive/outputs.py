"""Writing one file's passages in every format at once."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import TextIO

from asr.archive.plan import Job
from asr.archive.receipts import Receipts
from asr.files import atomic
from asr.transcript import Passage
from asr.writers import Format, Writer


def write(job: Job, passages: Iterable[Passage], writers: Mapping[Format, Writer], receipts: Receipts | None) -> None:
    """To the job's outputs, each whole or not at all; or to standard output, as the passages come."""
    if not job.outputs:
        _feed(passages, dict.fromkeys(writers.values(), sys.stdout))
        return
    with ExitStack() as renames:
        scratch = {kind: renames.enter_context(atomic(path)) for kind, path in job.outputs.items()}
        with ExitStack() as files:
            opened = {kind: files.enter_context(path.open("w", encoding="utf-8")) for kind, path in scratch.items()}
            _feed(passages, {writers[kind]: file for kind, file in opened.items()})
        if receipts:
            for kind, path in job.outputs.items():
                receipts.make_way(job, path, scratch[kind])


def _feed(passages: Iterable[Passage], files: Mapping[Writer, TextIO]) -> None:
    documents = [(writer.begin(), file) for writer, file in files.items()]
    for document, file in documents:
        file.write(document.opening)
    for passage in passages:
        for document, file in documents:
            print(document.add(passage), end="", file=file, flush=True)
    for document, file in documents:
        print(document.closing(), end="", file=file, flush=True)
