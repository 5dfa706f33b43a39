"""One `asr transcribe` from start to end: plan, skip what is finished, transcribe, write, report."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from asr.archive.hearing import Heard, Setup
from asr.archive.outputs import write
from asr.archive.plan import Job, Plan, make_plan
from asr.archive.receipts import Receipts
from asr.archive.sharing import hear_each
from asr.errors import AuricleError
from asr.recognizer.languages import AUTO
from asr.runtime import ONE_THREAD
from asr.terminal import report
from asr.writers import Format, Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    setup: Setup
    writers: dict[Format, Writer]
    folder: Path | None = None  # None is standard output
    ray: str | None = None

    def plan(self, inputs: Sequence[Path]) -> Plan:
        plan = make_plan(inputs, self.folder, list(self.writers))
        if not self.folder:
            self._require_printable(len(plan.jobs))
        elif self.folder.exists() and not self.folder.is_dir():
            raise AuricleError(f"{self.folder}: --output-dir takes a folder, and this is a file")
        return plan

    def run(self, inputs: Sequence[Path]) -> bool:
        """Say whether all went well. A file that fails is reported, and the rest go on."""
        plan = self.plan(inputs)
        for fault in plan.faults:
            report(fault)
        archive = any(job.walked for job in plan.jobs)
        receipts = Receipts(self.folder, self._settings()) if self.folder and archive else None
        jobs = [receipts.unfinished(job) if receipts else job for job in plan.jobs]
        jobs = [job for job in jobs if job.outputs or not self.folder]
        headed = not self.folder and Format.TXT in self.writers and len(jobs) > 1
        failed = 0
        results = hear_each([job.source for job in jobs], self.setup, ray=self.ray, in_order=not self.folder)
        with closing(results):
            for index, heard in results:
                failed += not self.deliver(jobs[index], heard, receipts, headed=headed)
        if receipts:
            counts = len(jobs) - failed, len(plan.jobs) - len(jobs), failed + len(plan.faults)
            log.info("%d transcribed, %d already finished, %d failed.", *counts)
        return not (failed or plan.faults)

    def deliver(self, job: Job, heard: Heard, receipts: Receipts | None = None, *, headed: bool = False) -> bool:
        """Write what was heard, and say whether all went well."""
        # In an archive nothing is opened until the file is done, so that even a kill leaves no scraps.
        passages = iter(list(heard.passages) if receipts else heard.passages)
        first = list(islice(passages, 1))
        if first or not heard.fault:
            if headed:
                print(f"==> {job.source} <==")
            try:
                write(job, chain(first, passages), self.writers, receipts)
                if receipts:
                    receipts.sign(job, whole=not heard.fault)
            except OSError as error:
                if not job.outputs:
                    raise
                heard.fault = AuricleError(f"{job.source}: cannot write to {self.folder} ({error.strerror})")
        if heard.fault:
            report(heard.fault)
        elif not first:
            log.info("%s: no speech found", job.source)
        return not heard.fault

    def _require_printable(self, files: int) -> None:
        kind, *others = self.writers
        if others:
            raise AuricleError("several formats cannot share standard output: give --output-dir")
        if files > 1 and kind not in (Format.TXT, Format.JSON):
            raise AuricleError(f"several {kind} files cannot share standard output: give --output-dir")

    def _settings(self) -> dict[str, str]:
        """The model counts by its weights, so retraining into the same folder makes old transcripts stale."""
        models = (replace(self.setup, hardware=ONE_THREAD) if self.ray else self.setup).recognizer().models
        models.check(self.setup.options)
        model = AUTO if models.name == AUTO else models.get(english=True).digest
        return {kind: repr((model, self.setup.options, writer)) for kind, writer in self.writers.items()}
