"""What the benchmarks share: faster-whisper at its fastest, and tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from asr.audio.pcm import Samples
from asr.files import atomic
from asr.models.store import cache_folder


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


class FasterWhisper:
    """Greedy, with no timestamps and no second tries at higher temperatures."""

    def __init__(self, model: str, threads: int = 1) -> None:
        from faster_whisper import WhisperModel

        self._model = WhisperModel(str(faster_whisper_folder(model)), "cpu", compute_type="int8", cpu_threads=threads)

    def __call__(self, samples: Samples, language: str | None = None, task: str = "transcribe") -> str:
        segments, _ = self._model.transcribe(
            samples, language, task, beam_size=1, temperature=0, without_timestamps=True
        )
        return "".join(segment.text for segment in segments).strip()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time, so that a long run shows what it has."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
