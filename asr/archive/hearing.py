"""Transcribing one file, in whichever process is given it."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from asr.audio.files import AudioFile
from asr.audio.pcm import Samples
from asr.errors import AuricleError
from asr.recognizer.options import Options
from asr.recognizer.recognizer import Recognizer, load, to_passage
from asr.runtime import Hardware
from asr.transcript import Passage


@dataclass(frozen=True)
class Setup:
    """All that a worker must know."""

    model: str
    hardware: Hardware
    options: Options

    def recognizer(self) -> Recognizer:
        return _loaded(self.model, self.hardware)


@dataclass
class Heard:
    """A file's passages, which may come lazily. Once they have all come, `fault` says whether it broke off."""

    passages: Iterable[Passage] = ()
    fault: AuricleError | None = None

    def until_fault(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """A file's breaking off ends the audio, not the transcript, which must still be closed properly."""
        try:
            yield from blocks
        except AuricleError as error:
            self.fault = error

    def of(self, blocks: Iterable[Samples], recognizer: Recognizer, options: Options) -> Iterator[Passage]:
        return map(to_passage, recognizer.readings(self.until_fault(blocks), options))


# Each file's index and result as they finish, and None for each second in which none does.
Finishes: TypeAlias = Generator[tuple[int, Heard] | None, None, None]


def hear(source: Path, setup: Setup) -> Heard:
    """Workers write nothing, so one that is killed can leave nothing half-written."""
    heard, recognizer = Heard(), setup.recognizer()
    try:
        with AudioFile(source) as audio:
            heard.passages = tuple(heard.of(audio, recognizer, setup.options))
    except AuricleError as error:
        heard.fault = error
    return heard


def lost(source: Path) -> Heard:
    return Heard(fault=AuricleError(f"{source}: each worker that took it died; is there enough memory?"))


@lru_cache(maxsize=1)
def _loaded(model: str, hardware: Hardware) -> Recognizer:
    return load(model, threads=hardware.threads, device=hardware.device)
