"""The options that several commands share."""

from typing import Annotated

from typer import Option

from asr.recognizer.options import Decoding
from asr.recognizer.tokens import Task
from asr.runtime import Device

ModelOption = Annotated[str, Option(help="auto, a size such as small.en, a hub name or a folder.")]
DecoderOption = Annotated[Decoding, Option(case_sensitive=False, help="What the search follows.")]
HotwordsOption = Annotated[str, Option(help='Rare names to favour, such as "Siobhan, Kubernetes".')]
LanguageOption = Annotated[str | None, Option(help="The spoken language, such as fr. Found out if not given.")]
TaskOption = Annotated[Task, Option(case_sensitive=False, help="translate writes English.")]
BeamSizeOption = Annotated[int, Option(help="How many hypotheses the search keeps; 1 is greedy.")]
AlphaOption = Annotated[float, Option(help="Hypotheses rank by log-probability / length^alpha.")]
ThreadsOption = Annotated[int | None, Option(min=1, max=256, help="By default, the cores that this process has.")]
DeviceOption = Annotated[Device, Option(case_sensitive=False, help="auto takes CUDA where it is usable.")]
