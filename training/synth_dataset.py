"""Make a wake-word dataset: `python training/synth_dataset.py --word alexa --out data/alexa`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from asr.terminal import run_script


def main(
    word: Annotated[str, Option(help="The wake word or phrase.")],
    out: Annotated[Path, Option(help="A new folder for the WAV files, manifest.json and example.png.")],
    count: Annotated[int, Option(min=1, max=99_999, help="How many scenes of 10 s.")] = 1000,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same files.")] = 0,
    voices: Annotated[Path | None, Option(help="A folder of Kokoro's .bin voices.")] = None,
    positives: Annotated[Path | None, Option(help="Recordings that each say the word once.")] = None,
    negatives: Annotated[Path | None, Option(help="Recordings of speech that never says it.")] = None,
    background: Annotated[Path | None, Option(help="Recordings of noise or music.")] = None,
    language: Annotated[
        str | None, Option(help="The language of --positives, such as fr. Found out if not given.")
    ] = None,
) -> None:
    """Mix the word, sound-alikes and other words into background audio, at varied levels and in varied rooms.

    The clips are spoken by Kokoro and Piper, unless both --positives and --negatives are given.

    Example: python training/synth_dataset.py --word "hey marvin" --out data/marvin
    """
    from training.synthesis.dataset import Synthesis, synthesise

    options = Synthesis(count, seed, voices, positives, negatives, background, language)
    dataset = synthesise(word, options, out)
    kinds = Counter(event.kind for scene in dataset.scenes for event in scene.events)
    print(f"{out}: {count} scenes with {', '.join(f'{clips} {kind}' for kind, clips in kinds.items())} clips")


if __name__ == "__main__":
    run_script(main)
