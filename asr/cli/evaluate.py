"""`asr evaluate`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.cli.faults import Faults
from asr.cli.options import (
    AlphaOption,
    BeamSizeOption,
    DecoderOption,
    DeviceOption,
    HotwordsOption,
    LanguageOption,
    TaskOption,
    ThreadsOption,
)
from asr.errors import AuricleError
from asr.files import atomic
from asr.progress import track
from asr.recognizer.languages import AUTO
from asr.recognizer.options import Decoding, Options
from asr.recognizer.recognizer import load
from asr.recognizer.tokens import Task
from asr.runtime import Device
from asr.text.model import TextModel


def evaluate(
    examples: Annotated[Path, Argument(help="A table of path and text, a corpus's folder, or a table of pairs.")],
    model: Annotated[
        str,
        Option(help="As for transcribe. For pairs: pronunciation, dates or a trained text model's folder."),
    ] = AUTO,
    language: LanguageOption = None,
    task: TaskOption = Task.TRANSCRIBE,
    beam_size: BeamSizeOption = Options.beam_size,
    alpha: AlphaOption = Options.alpha,
    decoder: DecoderOption = Decoding.AUTO,
    hotwords: HotwordsOption = "",
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every wrong output.")] = False,
    report: Annotated[Path | None, Option(help="Also write an HTML page of the worst cases.")] = None,
    threads: ThreadsOption = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Measure WER, CER and BLEU, and say whether the search or the model is at fault.

    Example: asr evaluate clips/manifest.tsv --beam-size 5 --report report.html
    """
    # Imported late: the metrics take a while to load, and `asr transcribe` should not wait for them.
    from asr.corpora import read_manifest
    from asr.evaluation.report import render_report
    from asr.evaluation.speech import evaluate_speech
    from asr.evaluation.summary import Summary
    from asr.evaluation.text import by_source, evaluate_text
    from asr.tables import read_pairs

    options = Options(language, task, beam_size, alpha, decoder=decoder, hotwords=hotwords)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise AuricleError(f"{report}: --report takes the name of an .html file to write")
    faults = Faults()
    if text_model := TextModel.find(model):
        pairs = by_source(read_pairs(examples)).items()
        jobs = [partial(evaluate_text, text_model, source, targets, options.search) for source, targets in pairs]
    else:
        recordings = read_manifest(examples)
        recognizer = load(model, threads=threads, device=device)
        recognizer.models.check(options)
        jobs = [partial(evaluate_speech, recognizer, recording, options) for recording in recordings]
    summary = Summary.of(model, options.search, faults.surviving(track(jobs, "Evaluating")))
    print(json.dumps(summary.as_json(), ensure_ascii=False) if as_json else summary.as_text())
    if report:
        with atomic(report) as path:
            path.write_text(render_report(summary), "utf-8")
    faults.exit_if_any()
