"""The `asr` command. Each part imports what is slow to load only when it runs."""

from asr.cli import models
from asr.cli.devices import devices
from asr.cli.evaluate import evaluate
from asr.cli.listen import listen
from asr.cli.serve import serve
from asr.cli.train import export, train
from asr.cli.transcribe import transcribe
from asr.terminal import new_app, run

app = new_app("Offline speech recognition.\n\nExample: asr transcribe meeting.mp3")
app.command(no_args_is_help=True)(transcribe)
app.command()(listen)
app.command()(serve)
app.command(no_args_is_help=True)(evaluate)
app.command(no_args_is_help=True)(train)
app.command(no_args_is_help=True)(export)
app.command()(devices)
app.add_typer(models.app, name="models")


def main() -> None:
    run(app)
