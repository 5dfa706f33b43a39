"""What a caller can ask of a transcription."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from asr.errors import AuricleError
from asr.recognizer.tokens import Task
from asr.search import Search


class Decoding(StrEnum):
    AUTO = "auto"  # joint for a word or two, and attention for anything longer
    ATTENTION = "attention"
    CTC = "ctc"
    JOINT = "joint"


@dataclass(frozen=True)
class Options:
    language: str | None = None  # a code such as "fr"; None finds it out
    task: Task | str = Task.TRANSCRIBE
    beam_size: int = Search.beam_size
    alpha: float = Search.alpha
    iso_dates: bool = False
    decoder: Decoding | str = Decoding.AUTO
    hotwords: Sequence[str] | str = ()  # rare names to favour; one string is split at commas and lines
    prompt: str = ""  # text that poses as what was said before

    def __post_init__(self) -> None:
        if self.task not in tuple(Task):
            raise AuricleError(f"the task must be {' or '.join(Task)}, not {self.task!r}")
        if self.language:  # "zh-CN" and "EN_us" name languages too.
            object.__setattr__(self, "language", self.language.lower().replace("_", "-").partition("-")[0])
        if self.decoder not in tuple(Decoding):
            raise AuricleError(f"the decoder must be one of {', '.join(Decoding)}, not {self.decoder!r}")
        names = re.split("[,，、;；\t\r\n\ufeff]", self.hotwords) if isinstance(self.hotwords, str) else self.hotwords
        object.__setattr__(self, "hotwords", tuple(dict.fromkeys(filter(None, map(str.strip, names)))))
        _ = self.search

    @property
    def search(self) -> Search:
        return Search(self.beam_size, self.alpha)
