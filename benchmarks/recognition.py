"""WER over whole corpora, beside faster-whisper's: `python -m benchmarks.recognition --help`."""

import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

import asr
from asr.audio.files import read_audio
from asr.audio.pcm import Samples
from asr.corpora import Recording, read_manifest
from asr.recognizer.recognizer import to_passage
from asr.terminal import run_script
from benchmarks.common import FasterWhisper, print_table, word_error_percent

Texts = dict[str, str]  # by engine


def _transcribe(
    recordings: Sequence[Recording], engine: Callable[[Samples], Texts], log: Path
) -> dict[Recording, Texts]:
    """Each recording's texts. Those that an earlier run has logged are not made again."""
    log.touch()
    done = dict(map(json.loads, log.read_text("utf-8").splitlines()))
    with log.open("a", encoding="utf-8") as file:
        for recording in recordings:
            if (name := str(recording.path)) not in done:
                done[name] = engine(read_audio(recording.path))
                print(json.dumps([name, done[name]]), file=file, flush=True)
    return {recording: done[str(recording.path)] for recording in recordings}


def _row(name: str, recordings: Sequence[Recording], texts: dict[Recording, Texts], engines: list[str]) -> list[str]:
    read = [recording for recording in recordings if recording in texts]
    references = [recording.text or "" for recording in read]
    rates = {
        engine: f"{word_error_percent(references, [texts[each][engine] for each in read]):.2f}"
        for engine in texts[read[0]]
    }
    return [name, f"{len(read)} of {len(recordings)}", *(rates.get(engine, "") for engine in engines)]


def main(
    manifests: list[Path],
    logs: Annotated[Path, Option(help="A folder for the texts, from which an interrupted run resumes.")],
    model: str = "base.en",
    peer_clips: Annotated[int | None, Option(help="Give faster-whisper only a random sample of this many.")] = None,
) -> None:
    """Score the default decoder, the CTC head's greedy text from the same encoder passes, and faster-whisper.

    Example: python -m benchmarks.recognition LibriSpeech/test-clean --logs runs/wer
    """
    recognizer, peer = asr.load(model, threads=1, device="cpu"), FasterWhisper(model)
    logs.mkdir(parents=True, exist_ok=True)

    def ours(clip: Samples) -> Texts:
        readings = list(recognizer.readings([clip]))
        return {
            "Auricle": " ".join(to_passage(reading).text for reading in readings),
            "CTC head": " ".join(reading.heard.text for reading in readings if reading.heard),
        }

    sets = {manifest.name: read_manifest(manifest) for manifest in manifests}
    shuffled = [recording for recordings in sets.values() for recording in recordings]
    random.Random(0).shuffle(shuffled)
    texts = _transcribe(shuffled, ours, logs / "auricle.jsonl")
    theirs = _transcribe(shuffled[:peer_clips], lambda clip: {"faster-whisper": peer(clip)}, logs / "peer.jsonl")
    both = {recording: texts[recording] | text for recording, text in theirs.items()}
    engines = ["Auricle", "CTC head", "faster-whisper"]
    samples = [both] if len(both) == len(texts) else [each for each in (texts, both) if each]
    rows = (_row(name, recordings, each, engines) for name, recordings in sets.items() for each in samples)
    print_table(["Set", "Clips", *(f"{engine} WER %" for engine in engines)], rows)


if __name__ == "__main__":
    run_script(main)
