"""The arguments and options that several recipes share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.runtime import Device

SpeechArgument = Annotated[Path, Argument(help="A folder made by training.recipes.prepare_speech.")]
CheckpointOption = Annotated[Path, Option(help="A rerun with the same data and settings resumes from it.")]
MinutesOption = Annotated[float, Option(min=0.01, help="How long to train for.")]
RowsOption = Annotated[int, Option(min=1, help="A batch holds about this many times 20 s.")]
UsesOption = Annotated[int, Option(min=1, help="How often each stream is learnt from; 1 suits a GPU.")]
DeviceOption = Annotated[Device, Option(help="auto takes CUDA if PyTorch has it.")]
