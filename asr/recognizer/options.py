"""What a caller can ask of a transcription."""

from dataclasses import dataclass

from asr.errors import AuricleError
from asr.recognizer.tokens import Task
from asr.search import Search


@dataclass(frozen=True)
class Options:
    language: str | None = None  # a code such as "fr"; None finds it out
    task: Task | str = Task.TRANSCRIBE
    beam_size: int = Search.beam_size
    alpha: float = Search.alpha
    iso_dates: bool = False

    def __post_init__(self) -> None:
        if self.task not in tuple(Task):
            raise AuricleError(f"the task must be {' or '.join(Task)}, not {self.task!r}")
        if self.language:  # "zh-CN" and "EN_us" name languages too.
            object.__setattr__(self, "language", self.language.lower().replace("_", "-").partition("-")[0])
        _ = self.search

    @property
    def search(self) -> Search:
        return Search(self.beam_size, self.alpha)
