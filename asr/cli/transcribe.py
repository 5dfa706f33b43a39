"""`asr transcribe`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from asr.audio.files import STDIN, AudioFile, read_start
from asr.audio.pcm import Samples, to_samples
from asr.cli.options import (
    AlphaOption,
    BeamSizeOption,
    DeviceOption,
    LanguageOption,
    TaskOption,
    ThreadsOption,
)
from asr.errors import AuricleError
from asr.files import atomic
from asr.progress import with_progress
from asr.recognizer.languages import AUTO
from asr.recognizer.options import Options
from asr.recognizer.reading import Reading
from asr.recognizer.recognizer import Recognizer, load, to_passage
from asr.recognizer.tokens import Task
from asr.runtime import Device
from asr.terminal import report
from asr.writers import Format, Writer

_MAX_PLOT_S = 120

log = logging.getLogger(__name__)


def transcribe(
    files: Annotated[list[Path], Argument(help="Audio or video files; - is standard input.", readable=False)],
    model: Annotated[str, Option(help="auto, a size such as small.en, a hub name or a folder.")] = AUTO,
    language: LanguageOption = None,
    task: TaskOption = Task.TRANSCRIBE,
    beam_size: BeamSizeOption = Options.beam_size,
    alpha: AlphaOption = Options.alpha,
    iso_dates: Annotated[bool, Option("--iso-dates", help="Write full dates as 1969-07-20.")] = False,
    output_format: Annotated[Format, Option(case_sensitive=False)] = Format.TXT,
    output_dir: Annotated[Path | None, Option(help="Write DIR/<stem>.<format>, not standard output.")] = None,
    word_timestamps: Annotated[bool, Option("--word-timestamps", help="List each word's times in JSON.")] = False,
    plot: Annotated[Path | None, Option(help="Draw one file's spectrogram and attention to this picture.")] = None,
    threads: ThreadsOption = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Turn recordings into text.

    Example: asr transcribe talk.mp4 --output-format srt --output-dir subtitles
    """
    options, writer = (
        Options(language, task, beam_size, alpha, iso_dates),
        Writer(output_format, word_timestamps),
    )
    if len(files) > 1 and not output_dir and output_format not in (Format.TXT, Format.JSON):
        raise AuricleError(f"several {output_format} files cannot share standard output: give --output-dir")
    if plot and len(files) > 1:
        raise AuricleError("--plot draws one file at a time")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AuricleError(f"{plot}: --plot takes the name of a .png, .svg or .pdf file to write")
    destinations = _Destinations(files, output_dir, output_format)
    recognizer, faults = None, 0
    for file in files:
        try:
            destination = destinations.claim(file)
            audio = _Recording(AudioFile(str(file)))
        except AuricleError as error:
            report(error)
            faults += 1
            continue
        with audio.file:
            # Loaded only now, so that a mistyped file name costs no download.
            recognizer = recognizer or load(model, threads=threads, device=device)
            readings = (
                _plotted(recognizer, audio, options, plot) if plot else recognizer.readings(audio.blocks(), options)
            )
            first = list(islice(readings, 1))
            if first or not audio.fault:
                heading = (
                    [f"==> {file} <==\n"] if len(files) > 1 and not destination and output_format == Format.TXT else []
                )
                _write(chain(heading, writer.render(map(to_passage, chain(first, readings)))), destination)
        if audio.fault:
            report(audio.fault)
            faults += 1
        elif not first:
            log.info("%s: no speech found", audio.file.name)
    if faults:
        raise Exit(1)


@dataclass
class _Recording:
    """A file whose breaking off ends the audio, not the transcript, which must still be closed properly."""

    file: AudioFile
    fault: AuricleError | None = None

    def blocks(self) -> Iterator[Samples]:
        try:
            yield from with_progress(self.file)
        except AuricleError as error:
            self.fault = error


class _Destinations:
    """Names each input's output so that none replaces an input or another's output."""

    def __init__(self, files: list[Path], folder: Path | None, output_format: Format) -> None:
        self._folder, self._format = folder, output_format
        self._stems = Counter(file.stem.casefold() for file in files)
        self._taken = {self._key(file): f"the input {file}" for file in files}

    def claim(self, file: Path) -> Path | None:
        if self._folder is None:
            return None
        name = "stdin" if str(file) == STDIN else file.stem if self._stems[file.stem.casefold()] == 1 else file.name
        path = self._folder / f"{name}.{self._format}"
        if owner := self._taken.get(self._key(path)):
            raise AuricleError(f"{file}: skipped, as {path} would replace {owner}; use another --output-dir")
        self._taken[self._key(path)] = f"the transcript of {file}"
        return path

    @staticmethod
    def _key(path: Path) -> str:
        return str(path.resolve()).casefold()  # Some file systems ignore case.


def _write(text: Iterable[str], destination: Path | None) -> None:
    if destination is None:
        for piece in text:
            print(piece, end="", flush=True)
    else:
        with atomic(destination) as path, path.open("w", encoding="utf-8") as file:
            file.writelines(text)


def _plotted(recognizer: Recognizer, audio: _Recording, options: Options, path: Path) -> Iterator[Reading]:
    from training.plots import draw_attention

    samples = read_start(audio.blocks(), _MAX_PLOT_S + 1)
    if len(samples) > to_samples(_MAX_PLOT_S):
        raise AuricleError(f"--plot draws at most {_MAX_PLOT_S} s: cut out the part that you want to see")
    readings = list(recognizer.readings([samples], options))
    if len(samples):
        draw_attention(samples, readings, path)
    return iter(readings)
