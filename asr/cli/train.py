"""`asr train` and `asr export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.cli.options import DeviceOption
from asr.files import atomic, require_unused
from asr.recognizer.options import Options
from asr.runtime import Device
from training.speech.settings import BLEND, FINE_TUNING, FROM_SCRATCH, Settings

_EPOCHS = f"Passes over the recordings. By default {FINE_TUNING.epochs}, or {FROM_SCRATCH.epochs} from scratch."
_RATE = f"The peak rate. By default {FINE_TUNING.learning_rate}, or {FROM_SCRATCH.learning_rate} from scratch."
BlendOption = Annotated[
    float, Option(min=0, max=1, help="The share of the fine-tuning to keep. Less forgets less of other speech.")
]


def train(
    manifest: Annotated[Path, Argument(help="A table of path and text, or a corpus's folder.")],
    out: Annotated[Path, Option(help="The folder for the model. Run the same command again to resume.")],
    model: Annotated[str, Option(help="The size, hub name or folder to start from.")] = Settings.model,
    language: Annotated[str, Option(help="The spoken language, such as fr.")] = Settings.language,
    validation: Annotated[Path | None, Option(help="A manifest to validate on. By default 5% is held out.")] = None,
    noise: Annotated[Path | None, Option(help="A folder of background sound to mix in.")] = None,
    epochs: Annotated[int | None, Option(min=1, max=10_000, help=_EPOCHS)] = None,
    learning_rate: Annotated[float | None, Option(help=_RATE)] = None,
    batch_seconds: Annotated[int, Option(min=1, help="Audio in a batch, for each process.")] = Settings.batch_seconds,
    restyle: Annotated[bool, Option(help="Give bare texts the model's own capitals and punctuation.")] = True,
    blend: BlendOption = BLEND,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Start a small model from random weights.")] = False,
    width: Annotated[int, Option(min=128, max=1280, help="From scratch: the layers' width.")] = Settings.width,
    layers: Annotated[int, Option(min=1, max=32, help="From scratch: the encoder's depth.")] = Settings.layers,
    seed: Annotated[int, Option(min=0, max=2**32, help="Picks the held-out clips and the batches.")] = Settings.seed,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Fine-tune the recognizer on your own recordings, and write a folder that --model runs.

    Example: asr train clips/manifest.tsv --out my-model
    """
    from training.speech.folder import export_folder
    from training.speech.outcome import compare
    from training.speech.run_folder import CHECKPOINT
    from training.speech.train import train as run

    settings = Settings(
        manifest=manifest,
        model=model,
        language=Options(language).language or Settings.language,
        validation=validation,
        noise=noise,
        from_scratch=from_scratch,
        width=width,
        layers=layers,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_seconds=batch_seconds,
        restyle=restyle,
        seed=seed,
    )
    if held_out := run(settings, out, device):
        export_folder(out / CHECKPOINT, out, blend)
        print(compare(settings, out, held_out))


def export(
    checkpoint: Annotated[Path, Argument(help="A checkpoint of `asr train`, finished or not, or its --out folder.")],
    out: Annotated[Path, Option(help="A new folder for the model.")],
    blend: BlendOption = BLEND,
) -> None:
    """Turn a training checkpoint into a folder that --model runs.

    Example: asr export my-model/run/checkpoint.pt --out my-gentler-model --blend 0.3
    """
    from training.speech.folder import export_folder
    from training.speech.run_folder import CHECKPOINT

    require_unused(out)
    with atomic(out.resolve()) as scratch:
        export_folder(checkpoint / CHECKPOINT if checkpoint.is_dir() else checkpoint, scratch, blend)
