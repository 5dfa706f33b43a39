"""`wakeword listen`."""

import json
import logging
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import asr
from asr.audio.files import AudioFile
from asr.audio.pcm import Samples
from asr.cli.source import InputOption, MicOption, open_source
from asr.progress import with_level_meter, with_progress
from asr.recognizer.languages import AUTO
from wakeword import Assistant, Candidate, Command, Detection, Detector, Settings, Word
from wakeword.cli.options import SensitivityOption, VerifyOption, WordsOption
from wakeword.clips import save_clip
from wakeword.stages.judge import Stage

_NEAR_MARGIN = -1.0

log = logging.getLogger(__name__)


def listen(
    word: WordsOption,
    source: InputOption = None,
    mic: MicOption = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each detection.")] = False,
    sensitivity: SensitivityOption = Settings.sensitivity,
    verify: VerifyOption = Settings.verify,
    once: Annotated[bool, Option("--once", help="Stop at the first detection; fail if none comes.")] = False,
    action: Annotated[
        str | None, Option("--exec", help="A shell command to run for each detection, with $WAKEWORD set.")
    ] = None,
    transcribe: Annotated[bool, Option("--transcribe", help="Print the command that follows the word.")] = False,
    model: Annotated[str, Option(help="With --transcribe: the recognizer, as for `asr transcribe`.")] = AUTO,
    language: Annotated[str | None, Option(help="With --transcribe: the commands' language, such as fr.")] = None,
    debug: Annotated[bool, Option("--debug", help="Show near misses, and the stage that dropped each.")] = False,
    save_clips: Annotated[Path | None, Option(help="Keep each detection's audio in this folder.")] = None,
) -> None:
    """Print a line each time that a word is heard, until Ctrl+C or the end of the input.

    Example: wakeword listen --word alexa --word "hey marvin" --exec 'echo "$WAKEWORD"'
    """
    if not transcribe and (model != AUTO or language):
        raise asr.AuricleError("--model and --language are for --transcribe; --word takes a trained word's file")
    settings, words = Settings(sensitivity, verify), [Word.find(each) for each in word]
    if save_clips:
        save_clips.mkdir(parents=True, exist_ok=True)
    with open_source(source, mic) as audio:
        live = not isinstance(audio, AudioFile)
        detector = Detector(
            words, settings, partial(_observe, debug=debug, prompt=transcribe and live, folder=save_clips)
        )
        ear = Assistant(detector, asr.load(model), asr.Options(language)) if transcribe else detector
        if live:
            log.info("Listening for %s. Press Ctrl+C to stop.", " and ".join(each.name for each in detector.words))
        with closing(with_progress(audio) if isinstance(audio, AudioFile) else with_level_meter(audio)) as blocks:
            for fields in _heard(ear, blocks):
                print(json.dumps(fields, ensure_ascii=False) if as_json else _line(fields), flush=True)
                succeeded = not action or _execute(action, fields)
                if once:
                    raise Exit(0 if succeeded else 1)
                if action and not isinstance(audio, AudioFile):
                    audio.discard()  # The command may have spoken, and must not wake the listener.
    if once:
        raise asr.AuricleError("the input ended, and the word was not heard")


def _heard(ear: Detector | Assistant, blocks: Iterable[Samples]) -> Iterator[dict[str, Any]]:
    """What came before a break in the audio is still given."""
    try:
        for block in blocks:
            yield from map(_fields, ear.feed(block))
    except (asr.AuricleError, KeyboardInterrupt):
        yield from map(_fields, ear.flush())
        raise
    yield from map(_fields, ear.flush())


def _fields(heard: Detection | Command) -> dict[str, Any]:
    return asdict(heard.detection) | {"text": heard.text} if isinstance(heard, Command) else asdict(heard)


def _line(fields: dict[str, Any]) -> str:
    if "text" in fields:
        return "{word}: {text}".format_map(fields).rstrip()
    return "{word}  {start:.2f}-{end:.2f} s  score {score:.2f}".format_map(fields)


def _execute(action: str, fields: dict[str, Any]) -> bool:
    """What was heard goes in the environment, never into the command, so that no speech can be run."""
    variables = {"WAKEWORD" if name == "word" else f"WAKEWORD_{name.upper()}": str(fields[name]) for name in fields}
    status = subprocess.run(action, shell=True, env=os.environ | variables, stdin=subprocess.DEVNULL).returncode
    if status:
        log.warning("The --exec command failed with status %d.", status)
    return not status


def _observe(candidate: Candidate, *, debug: bool, prompt: bool, folder: Path | None) -> None:
    found, evidence = candidate.detection, candidate.evidence
    if debug and (candidate.dropped_by != Stage.GRU or evidence.margin > _NEAR_MARGIN):
        log.info(
            "%.2f s  %s  %s  (%+.1f over the gate; fit in nats: listener %.1f, verifier %.1f, text %.1f)",
            found.time,
            found.word,
            candidate.verdict,
            evidence.margin,
            evidence.listener,
            evidence.sounds,
            evidence.text,
        )
    if not candidate.dropped_by:
        if prompt:
            log.info("%s...", found.word)
        if folder:
            save_clip(candidate, folder)
