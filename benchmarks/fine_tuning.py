"""What `asr train` achieves under its defaults: `python -m benchmarks.fine_tuning --help`."""

import random
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import asr
from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE
from asr.corpora import Recording, read_manifest
from asr.metrics import normalise, plain, score
from asr.progress import track
from asr.recognizer.options import Decoding
from asr.terminal import new_app, run
from benchmarks.common import print_table, word_error_percent

_START = "base.en"
_HOUR_S = 3600
_VALIDATION_SPEAKERS = 20

app = new_app(__doc__)


@app.command()
def accents(
    corpus: Annotated[Path, Argument(help="speechocean762's folder.")],
    librispeech: Annotated[Path, Argument(help="Read speech on which to look for forgetting.")],
    out: Path = Path("runs/accents"),
    every: Annotated[int, Option(help="Test on each nth clip.")] = 1,
    trained: Annotated[bool, Option(help="The folder is trained already.")] = False,
) -> None:
    """Fine-tune on an hour of the training speakers, and test on the corpus's other speakers.

    Example: python -m benchmarks.fine_tuning accents speechocean762 test-clean-200
    """
    if not trained:
        hour, validation = _an_hour(read_manifest(corpus / "train"))
        manifests = _write(out.with_suffix(".hour.tsv"), hour), _write(out.with_suffix(".validation.tsv"), validation)
        _train(manifests[0], out, "--validation", str(manifests[1]))
    accented, read = read_manifest(corpus / "test")[::every], read_manifest(librispeech)
    rows = []
    for model in (_START, str(out)):
        heard, texts = _transcribe(model, accented), _transcribe(model, read)
        # The scoring takes "zero three" and "03" for one word but "0, 3" for two, so mere style could pass for gain.
        wordy = [at for at, each in enumerate(accented) if not re.search(r"\d", normalise(each.text or "", "en"))]
        rates = _wer(accented, heard), _wer([accented[at] for at in wordy], [heard[at] for at in wordy])
        rows.append([model, *(f"{each:.2f}" for each in (*rates, _wer(read, texts), *_style(texts)))])
    style = "Capitals", "Commas", "Sentence ends", "Closed"
    print_table(["Model", "Accented WER", "without numbers", "Read WER", *style], rows)


@app.command()
def scratch(
    corpus: Annotated[Path, Argument(help="AN4's folder.")],
    out: Path = Path("runs/an4"),
    trained: Annotated[bool, Option(help="The folder is trained already.")] = False,
) -> None:
    """Train from random weights, and test on the corpus's other speakers, word for word.

    Example: python -m benchmarks.fine_tuning scratch an4
    """
    if not trained:
        _train(corpus / "etc" / "an4_train.transcription", out, "--from-scratch")
    test = read_manifest(corpus / "etc" / "an4_test.transcription")
    for options in (asr.Options(decoder=each) for each in Decoding):
        texts = _transcribe(str(out), test, options)
        wer = score([plain(each.text or "") for each in test], [*map(plain, texts)]).wer
        print(f"{options.decoder}: {wer:.1%} WER")


def _an_hour(recordings: Sequence[Recording]) -> tuple[list[Recording], list[Recording]]:
    speakers = sorted({each.speaker or "" for each in recordings})
    random.Random(0).shuffle(speakers)
    hour, seconds = [], 0.0
    for each in (each for speaker in reversed(speakers) for each in recordings if each.speaker == speaker):
        if seconds < _HOUR_S:
            hour.append(each)
            seconds += len(read_audio(each.path)) / SAMPLE_RATE
    return hour, [each for each in recordings if each.speaker in speakers[:_VALIDATION_SPEAKERS]][::4]


def _write(path: Path, recordings: Sequence[Recording]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("path\ttext\n" + "".join(f"{each.path.resolve()}\t{each.text}\n" for each in recordings), "utf-8")
    return path


def _train(manifest: Path, out: Path, *options: str) -> None:
    subprocess.run([sys.executable, "-m", "asr.cli", "train", manifest, "--out", out, *options], check=True)


def _transcribe(model: str, recordings: Sequence[Recording], options: asr.Options | None = None) -> list[str]:
    recognizer = asr.load(model, threads=1)
    return [recognizer.transcribe(each.path, options or asr.Options()).text for each in track(recordings, model)]


def _wer(recordings: Sequence[Recording], texts: Sequence[str]) -> float:
    return word_error_percent([each.text or "" for each in recordings], texts)


def _style(texts: Sequence[str]) -> list[float]:
    """Capitals, commas and sentence ends in 100 words, and the percentage of texts that end in a mark."""
    joined = " ".join(texts)
    counts = [len(re.findall(pattern, joined)) for pattern in ("[A-Z]", ",", "[.?!]")]
    closed = sum(not text[-1:].isalnum() for text in texts if text)
    return [*(100 * count / len(joined.split()) for count in counts), 100 * closed / len(texts)]


if __name__ == "__main__":
    run(app)
