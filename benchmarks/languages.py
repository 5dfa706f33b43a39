"""Other languages beside faster-whisper: `python -m benchmarks.languages MANIFEST=LANGUAGE...`."""

from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import TypeAlias

from tokenizers import Tokenizer

import asr
from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE, Samples
from asr.corpora import read_manifest
from asr.metrics import Scores, normalise, score
from asr.models.checkpoint import Checkpoint
from asr.terminal import run_script
from benchmarks.common import FasterWhisper, loops, print_table

Engine: TypeAlias = Callable[[Samples, str | None, str], str]


def _full_precision(model: str) -> Engine:
    """transformers' Whisper in float32, greedy, with the whole 30 s window."""
    import transformers

    folder = Checkpoint.open(model).folder
    network = transformers.WhisperForConditionalGeneration.from_pretrained(folder).float()
    extractor, tokenizer = (
        transformers.WhisperFeatureExtractor(network.config.num_mel_bins),
        Tokenizer.from_file(str(folder / "tokenizer.json")),
    )

    def transcribe(clip: Samples, language: str | None, task: str) -> str:
        features = extractor(clip, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        return tokenizer.decode(network.generate(features, language=language, task=task, max_length=225)[0].tolist())

    return transcribe


def _rows(manifest: Path, language: str, engines: dict[str, Engine], reference: Engine | None) -> Iterator[list[str]]:
    recordings = read_manifest(manifest)
    clips, texts = [read_audio(each.path) for each in recordings], [each.text or "" for each in recordings]
    translations = [reference(clip, language, "translate") for clip in clips] if reference else []

    def scores(right: list[str], written: list[str], code: str) -> Scores:
        return score([normalise(text, code) for text in right], [normalise(text, code) for text in written])

    for name, engine in engines.items():
        told, untold = (
            scores(texts, [engine(clip, code, "transcribe") for clip in clips], language) for code in (language, None)
        )
        row = [language, name, *(f"{100 * rate:.1f}" for rate in (told.wer, told.cer, untold.wer))]
        if translations:
            written = [engine(clip, language, "translate") for clip in clips]
            sound = [not loops(text) for text in translations]
            whole = scores(translations, written, "en")
            part = scores([*compress(translations, sound)], [*compress(written, sound)], "en")
            row += [f"{whole.bleu.score:.1f}", f"{part.bleu.score:.1f} ({sum(sound)} clips)"]
        yield row


def main(sets: list[str], model: str = "auto", translate: bool = True) -> None:
    """Error rates with the language given and not, and translations' BLEU against full-precision Whisper's.

    Example: python -m benchmarks.languages commonvoice-fr=fr
    """
    size, recognizer = "base" if model == "auto" else model, asr.load(model, device="cpu")
    engines: dict[str, Engine] = {
        f"faster-whisper {size}": FasterWhisper(size),
        f"Auricle {model}": lambda clip, language, task: recognizer.transcribe(clip, asr.Options(language, task)).text,
    }
    reference = _full_precision(size) if translate else None
    header = [
        "Language",
        "Engine",
        "WER %",
        "CER %",
        "WER %, language not given",
        *(["BLEU", "BLEU, loops aside"] if translate else []),
    ]
    named = (each.rpartition("=") for each in sets)
    print_table(header, (row for path, _, code in named for row in _rows(Path(path), code, engines, reference)))


if __name__ == "__main__":
    run_script(main)
