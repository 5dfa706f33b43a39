"""Laying out `--help`."""

from typing import Any

import typer
from typer.main import get_command

_EXAMPLE = "Example: "


def command_of(app: typer.Typer) -> Any:
    """The app as Typer runs it, but with the example that ends each docstring moved below the options."""
    commands: list[Any] = [get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        description, found, example = (command.help or "").partition(_EXAMPLE)
        if found:
            command.help, command.epilog = description.rstrip(), found + example
    return commands[0]
