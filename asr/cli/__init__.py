"""The `asr` command."""

from asr.cli.evaluate import evaluate
from asr.cli.transcribe import transcribe
from asr.terminal import new_app, run

app = new_app("Offline speech recognition.\n\nExample: asr transcribe meeting.mp3")
app.command(no_args_is_help=True)(transcribe)
app.command(no_args_is_help=True)(evaluate)


def main() -> None:
    run(app)
