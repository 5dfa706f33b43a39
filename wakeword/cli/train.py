"""`wakeword train` and `wakeword export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.cli.options import DeviceOption
from asr.errors import AuricleError
from asr.runtime import Device

OutOption = Annotated[Path, Option(help="The .onnx file to write.")]


def train(
    phrase: Annotated[str, Argument(help="English or Mandarin; with --examples, any language.")],
    out: OutOption,
    examples: Annotated[Path | None, Option(help="A folder of recordings that each say the phrase once.")] = None,
    negatives: Annotated[Path | None, Option(help="A folder of audio that must not fire: false alarms.")] = None,
    voices: Annotated[Path | None, Option(help="A folder of Kokoro's .bin voices.")] = None,
    language: Annotated[str | None, Option(help="The examples' language, such as fr. Found out if not given.")] = None,
    dataset: Annotated[Path | None, Option(help="Train on this folder from synth_dataset.py instead.")] = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a word in a few minutes, with no data of your own.

    A checkpoint of the same name, ending in .pt, is left beside the word.

    Example: wakeword train "hey marvin" --out marvin.onnx
    """
    _require_onnx(out)
    if dataset and (examples or negatives or voices or language):
        raise AuricleError(
            "--dataset is used as it is: give recordings and voices to synth_dataset.py, or leave it out"
        )
    from training.synthesis.dataset import Synthesis
    from training.words.train import SCENES, train_word

    synthesis = Synthesis(SCENES, 0, voices, examples, negatives, language=language, always_speak=True)
    print(f"{out}: {train_word(phrase, dataset or synthesis, out, device).report}")


def export(checkpoint: Annotated[Path, Argument(help="A .pt file left by `wakeword train`.")], out: OutOption) -> None:
    """Export a word from its checkpoint.

    Example: wakeword export marvin.pt --out marvin.onnx
    """
    _require_onnx(out)
    from training.words.train import export_checkpoint

    export_checkpoint(checkpoint, out)
    print(out)


def _require_onnx(out: Path) -> None:
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise AuricleError(f"{out}: --out takes the name of an .onnx file to write")
