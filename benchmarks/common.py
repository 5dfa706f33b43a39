"""What the benchmarks share: faster-whisper at its fastest, and tables."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from asr.audio.pcm import Samples
from asr.files import atomic
from asr.metrics import normalise, score
from asr.models.store import cache_folder
from benchmarks.peer import Peer


def faster_whisper_folder(model: str) -> Path:
    """The same checkpoint as ours, converted to int8 by CTranslate2's own converter."""
    folder = cache_folder() / "peers" / f"faster-whisper-{model}"
    if not folder.exists():
        from ctranslate2.converters import TransformersConverter

        with atomic(folder) as scratch:
            converter = TransformersConverter(
                f"openai/whisper-{model}", copy_files=["tokenizer.json", "preprocessor_config.json"]
            )
            converter.convert(str(scratch), quantization="int8")
    return folder


class FasterWhisper(Peer):
    def __init__(self, model: str, threads: int = 1) -> None:
        super().__init__(str(faster_whisper_folder(model)), threads)

    def __call__(self, samples: Samples, language: str | None = None, task: str = "transcribe") -> str:
        return self.transcribe(samples, language=language, task=task)


def loops(text: str) -> bool:
    """Whisper's own test, for a clip: text that repeats itself compresses too well."""
    return len(text.encode()) > 2.4 * len(zlib.compress(text.encode()))


def word_error_percent(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """After Whisper's English normaliser."""
    return 100 * score(*([normalise(text, "en") for text in side] for side in (references, hypotheses))).wer


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time, so that a long run shows what it has."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
