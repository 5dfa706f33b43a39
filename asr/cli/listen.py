"""`asr listen`."""

import json
import logging
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

from typer import Option

from asr.audio.pcm import STEP_SAMPLES
from asr.cli.options import (
    BeamSizeOption,
    DeviceOption,
    HotwordsOption,
    LanguageOption,
    ModelOption,
    TaskOption,
    ThreadsOption,
)
from asr.cli.source import InputOption, MicOption, open_source
from asr.live import END_SILENCE_S, Caption
from asr.progress import stderr, with_level_meter
from asr.recognizer.languages import AUTO
from asr.recognizer.options import Options
from asr.recognizer.recognizer import load
from asr.recognizer.tokens import Task
from asr.runtime import Device

log = logging.getLogger(__name__)


def listen(
    source: InputOption = None,
    mic: MicOption = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each partial and final.")] = False,
    end_silence: Annotated[float, Option(help="Seconds of silence that end an utterance.")] = END_SILENCE_S,
    model: ModelOption = AUTO,
    language: LanguageOption = None,
    task: TaskOption = Task.TRANSCRIBE,
    beam_size: BeamSizeOption = Options.beam_size,
    hotwords: HotwordsOption = "",
    threads: ThreadsOption = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Show words as they are spoken, and print each finished sentence, until Ctrl+C or the end of the input.

    Example: asr listen --end-silence 0.5 > notes.txt
    """
    options, printer = Options(language, task, beam_size=beam_size, hotwords=hotwords), _Printer(as_json)
    # Opened first, so that a mistyped name costs no download, and speech during the loading is kept.
    with open_source(source, mic) as audio:
        recognizer = load(model, threads=threads, device=device)
        stream = recognizer.stream(options, end_silence_s=end_silence, partials=as_json or stderr.is_terminal)
        if source is None:
            log.info("Listening. Press Ctrl+C to stop.")
        steps = (block[at : at + STEP_SAMPLES] for block in audio for at in range(0, len(block), STEP_SAMPLES))
        try:
            with closing(with_level_meter(steps, lambda: printer.partial)) as metered:
                for step in metered:
                    printer.show(stream.feed(step))
        finally:
            printer.show(stream.flush())


class _Printer:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.partial = ""

    def show(self, captions: list[Caption]) -> None:
        for caption in captions:
            if self._as_json:
                print(json.dumps(asdict(caption), ensure_ascii=False), flush=True)
            elif caption.final:
                print(caption.text, flush=True)
                self.partial = ""
            else:
                self.partial = caption.text
