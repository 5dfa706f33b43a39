"""The options that several commands share."""

from typing import Annotated

from typer import Option

WORD_HELP = "Any English phrase, or a file from `wakeword train`."

WordsOption = Annotated[list[str], Option(help=f"{WORD_HELP} May be repeated.")]
SensitivityOption = Annotated[float, Option(help="From 0 to 1. Higher misses less, and raises more false alarms.")]
VerifyOption = Annotated[bool, Option(help="--no-verify is for small boards: no download, little memory, more misses.")]
