"""`asr transcribe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from asr.archive.batch import Batch
from asr.archive.hearing import Heard, Setup
from asr.audio.files import AudioFile, read_start
from asr.audio.pcm import to_samples
from asr.cli.options import (
    AlphaOption,
    BeamSizeOption,
    DecoderOption,
    DeviceOption,
    HotwordsOption,
    LanguageOption,
    ModelOption,
    TaskOption,
    ThreadsOption,
)
from asr.errors import AuricleError
from asr.pictures import require_picture
from asr.recognizer.cues import LINE_WIDTH
from asr.recognizer.languages import AUTO
from asr.recognizer.options import Decoding, Options
from asr.recognizer.recognizer import to_passage
from asr.recognizer.tokens import Task
from asr.runtime import Device, Hardware
from asr.writers import Format, Writer

_MAX_PLOT_S = 120
_ALL = "all"
_FORMATS = f"{', '.join(Format)} or {_ALL}"


def transcribe(
    files: Annotated[list[Path], Argument(help="Audio, video or folders; - is standard input.", readable=False)],
    model: ModelOption = AUTO,
    language: LanguageOption = None,
    task: TaskOption = Task.TRANSCRIBE,
    decoder: DecoderOption = Decoding.AUTO,
    beam_size: BeamSizeOption = Options.beam_size,
    alpha: AlphaOption = Options.alpha,
    hotwords: HotwordsOption = "",
    iso_dates: Annotated[bool, Option("--iso-dates", help="Write full dates as 1969-07-20.")] = False,
    output_format: Annotated[
        list[str] | None, Option(help=f"{_FORMATS}; txt by default. Several at once: srt,json.")
    ] = None,
    output_dir: Annotated[Path | None, Option(help="Write DIR/<stem>.<format>, not standard output.")] = None,
    word_timestamps: Annotated[bool, Option("--word-timestamps", help="List each word's times in JSON.")] = False,
    max_line_width: Annotated[int, Option(min=1, help="The longest line of a subtitle.")] = LINE_WIDTH,
    plot: Annotated[Path | None, Option(help="Draw one file's spectrogram and attention to this picture.")] = None,
    threads: ThreadsOption = None,
    device: DeviceOption = Device.AUTO,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT or auto.")] = None,
) -> None:
    """Turn recordings into text. Given a folder and --output-dir, it skips the files that are already finished.

    Example: asr transcribe talk.mp4 --output-format srt --output-dir subtitles
    """
    options = Options(language, task, beam_size, alpha, iso_dates, decoder=decoder, hotwords=hotwords)
    writers = {kind: Writer(kind, word_timestamps, max_line_width) for kind in _formats(output_format or [Format.TXT])}
    batch = Batch(Setup(model, Hardware(threads, device), options), writers, output_dir, ray)
    succeeded = _plot(files, batch, plot) if plot else batch.run(files)
    if not succeeded:
        raise Exit(1)


def _formats(given: list[str]) -> list[Format]:
    names = [name.strip() for each in given for name in each.lower().split(",")]
    for name in names:
        if name not in (*Format, _ALL):
            raise AuricleError(f"--output-format takes {_FORMATS}, not {name!r}")
    return [kind for kind in Format if kind in names or _ALL in names]


def _plot(files: list[Path], batch: Batch, picture: Path) -> bool:
    require_picture(picture)
    if len(files) > 1 or files[0].is_dir() or batch.ray:
        raise AuricleError("--plot draws one file at a time, on this machine")
    plan, heard = batch.plan(files), Heard()
    if plan.faults:
        raise plan.faults[0]
    from training.plots import draw_attention

    with AudioFile(str(files[0])) as audio:
        samples = read_start(heard.until_fault(audio), _MAX_PLOT_S + 1)
    if len(samples) > to_samples(_MAX_PLOT_S):
        raise AuricleError(f"--plot draws at most {_MAX_PLOT_S} s: cut out the part that you want to see")
    readings = list(batch.setup.recognizer().readings([samples], batch.setup.options))
    if len(samples):
        draw_attention(samples, readings, picture)
    heard.passages = map(to_passage, readings)
    return batch.deliver(plan.jobs[0], heard)
