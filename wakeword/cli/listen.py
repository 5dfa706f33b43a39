"""`wakeword listen`."""

import json
import logging
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Annotated

from typer import Option

from asr.audio.files import AudioFile
from asr.audio.microphone import microphone
from asr.errors import AuricleError
from asr.progress import with_level_meter, with_progress
from wakeword.detector import Detector
from wakeword.spotter import Detection
from wakeword.word import TrainedWord

log = logging.getLogger(__name__)


def listen(
    word: Annotated[list[str], Option(help="A shipped word, or a file from `wakeword train`; may be repeated.")],
    source: Annotated[
        str | None, Option("--input", help="A file, or - for a pipe (bare PCM: 16 kHz, 16 bits, mono).")
    ] = None,
    mic: Annotated[str | None, Option(help="Part of a microphone's name, or its number.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each detection.")] = False,
) -> None:
    """Print a line each time that a word is heard, until Ctrl+C or the end of the input.

    Example: wakeword listen --word alexa --json
    """
    if source is not None and mic:
        raise AuricleError("give either --input or --mic, not both")
    words = [TrainedWord.find(each) for each in word]
    with ExitStack() as stack:
        if source is not None:
            blocks = with_progress(stack.enter_context(AudioFile(source, raw_pipe=True)))
        else:
            blocks = with_level_meter(microphone(mic))
        stack.enter_context(closing(blocks))
        detector = Detector(words)
        if source is None:
            log.info(
                "Listening for %s. Press Ctrl+C to stop.",
                " and ".join(w.card.phrase.text for w in detector.words),
            )
        try:
            for block in blocks:
                _print(detector.feed(block), as_json)
        finally:
            _print(detector.flush(), as_json)


def _print(detections: list[Detection], as_json: bool) -> None:
    for each in detections:
        line = f"{each.word}  {each.start:.2f}-{each.end:.2f} s  score {each.score:.2f}"
        print(json.dumps(asdict(each), ensure_ascii=False) if as_json else line, flush=True)
