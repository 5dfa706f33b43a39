"""Make the words that ship, as `wakeword train` would: `python -m training.recipes.shipped_words --help`."""

from pathlib import Path
from typing import Annotated

import typer

from asr.files import atomic
from asr.runtime import Device
from asr.terminal import run_script
from training.synthesis.dataset import Synthesis
from training.words.train import SCENES, train_word
from wakeword.phonetics.phrase import spoken_words
from wakeword.words.shipped import WORDS

PHRASES = (
    "alexa",
    "computer",
    "jarvis",
    "hey jarvis",
    "hey siri",
    "hey mycroft",
    "okay nabu = OW2 K EY1, N AA1 B UW2",
)


def main(
    voices: Annotated[Path | None, typer.Option(help="A folder of Kokoro's .bin voices.")] = None,
    runs: Annotated[Path, typer.Option(help="Where the words' whole files and checkpoints go.")] = Path("runs/words"),
) -> None:
    """Train the words that ship. Only each one's card is kept, since all of them have the shipped listener.

    Example: python -m training.recipes.shipped_words --voices voices
    """
    for phrase in PHRASES:
        name = "_".join(spoken_words(phrase))
        card = train_word(phrase, Synthesis(SCENES, voices=voices), runs / f"{name}.onnx", Device.AUTO)
        with atomic(WORDS / f"{name}.json") as path:
            path.write_text(card.dumps() + "\n")


if __name__ == "__main__":
    run_script(main)
