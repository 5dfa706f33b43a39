"""`wakeword train` and `wakeword export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.errors import AuricleError
from asr.runtime import Device
from wakeword.phonetics.phrase import Phrase

OutOption = Annotated[Path, Option(help="The .onnx file to write.")]


def train(
    phrase: Annotated[str, Argument(help="The wake word or phrase.")],
    dataset: Annotated[Path, Option(help="A folder made by training/synth_dataset.py.")],
    out: OutOption,
    device: Annotated[Device, Option(case_sensitive=False, help="auto takes CUDA where it is usable.")] = Device.AUTO,
) -> None:
    """Train a word's GRU, set its threshold, and export it. A checkpoint, OUT with .pt, lets a rerun resume.

    Example: wakeword train alexa --dataset data/alexa --out alexa.onnx
    """
    _require_onnx(out)
    from training.words.train import train_word

    print(train_word(Phrase.parse(phrase), dataset, out, device))


def export(checkpoint: Annotated[Path, Argument(help="A .pt file left by `wakeword train`.")], out: OutOption) -> None:
    """Export a word from its checkpoint.

    Example: wakeword export alexa.pt --out alexa.onnx
    """
    _require_onnx(out)
    from training.words.train import export_checkpoint

    export_checkpoint(checkpoint, out)
    print(out)


def _require_onnx(out: Path) -> None:
    if out.suffix.lower() != ".onnx":
        raise AuricleError(f"{out}: --out takes the name of an .onnx file to write")
