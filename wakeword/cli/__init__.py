"""The `wakeword` command."""

from asr.terminal import new_app, run
from wakeword.cli.evaluate import evaluate
from wakeword.cli.listen import listen
from wakeword.cli.record import record
from wakeword.cli.serve import serve
from wakeword.cli.show import show
from wakeword.cli.train import export, train

app = new_app('Offline wake words.\n\nExample: wakeword listen --word "hey marvin"')
for command in (listen, train, record, evaluate, export):
    app.command(no_args_is_help=True)(command)
app.command("list")(show)
app.command()(serve)


def main() -> None:
    run(app)
