"""Speed and WER beside faster-whisper, on one thread: `python -m benchmarks.recognition MANIFEST...`."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import asr
from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE, Samples
from asr.corpora import read_manifest
from asr.metrics import normalise, score
from asr.terminal import run_script
from benchmarks.common import FasterWhisper, print_table


def _rows(manifest: Path, engines: dict[str, Callable[[Samples], str]]) -> Iterator[list[str]]:
    recordings = read_manifest(manifest)
    clips = [read_audio(recording.path) for recording in recordings]
    texts: dict[str, list[str]] = {name: [] for name in engines}
    seconds = dict.fromkeys(engines, 0.0)
    # The engines take turns, so that a slow spell of the machine falls on all alike.
    for clip in clips:
        for name, transcribe in engines.items():
            started = time.perf_counter()
            texts[name].append(transcribe(clip))
            seconds[name] += time.perf_counter() - started
    references = [normalise(recording.text or "", "en") for recording in recordings]
    audio_s = sum(map(len, clips)) / SAMPLE_RATE
    for name in engines:
        wer = score(references, [normalise(text, "en") for text in texts[name]]).wer
        ratio = next(iter(seconds.values())) / seconds[name]
        yield [
            (manifest if manifest.is_dir() else manifest.parent).name,
            name,
            f"{100 * wer:.2f}",
            f"{audio_s / seconds[name]:.1f}",
            f"{ratio:.2f}x",
        ]


def main(manifests: list[Path], model: str = "base.en") -> None:
    """Time each engine from samples in memory to text, our segmenter included, with the models loaded."""
    named, auto = asr.load(model, threads=1, device="cpu"), asr.load(threads=1, device="cpu")
    auto.models.get(english=False)
    engines: dict[str, Callable[[Samples], str]] = {
        f"faster-whisper {model}": FasterWhisper(model),
        f"Auricle {model}": lambda clip: named.transcribe(clip).text,
        "Auricle auto": lambda clip: auto.transcribe(clip).text,
    }
    for transcribe in engines.values():
        transcribe(read_audio(Path(__file__).parents[1] / "examples" / "kitchen.wav"))
    header = ["Set", "Engine", "WER %", "Times real time", "Against faster-whisper"]
    print_table(header, (row for manifest in manifests for row in _rows(manifest, engines)))


if __name__ == "__main__":
    run_script(main)
