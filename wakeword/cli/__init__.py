"""The `wakeword` command."""

from asr.terminal import new_app, run
from wakeword.cli.listen import listen
from wakeword.cli.train import export, train

app = new_app("Offline wake words.\n\nExample: wakeword listen --word alexa")
for command in (listen, train, export):
    app.command(no_args_is_help=True)(command)


def main() -> None:
    run(app)
