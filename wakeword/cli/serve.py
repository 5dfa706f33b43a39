"""`wakeword serve`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from asr.cli.serving import LOOPBACK, ConnectionsOption, HostOption, PortOption, ZeroconfOption
from asr.errors import AuricleError
from asr.serving.limits import Limits
from wakeword import Settings, Word
from wakeword.cli.options import SensitivityOption, VerifyOption
from wakeword.words.word import shipped_phrases


def serve(
    word: Annotated[
        list[str] | None, Option(help="A phrase or a trained file; may be repeated. By default, the shipped words.")
    ] = None,
    word_dir: Annotated[Path | None, Option(help="Offer every trained word in this folder too.")] = None,
    sensitivity: SensitivityOption = Settings.sensitivity,
    verify: VerifyOption = Settings.verify,
    host: HostOption = LOOPBACK,
    port: PortOption = 10400,
    zeroconf: ZeroconfOption = False,
    max_connections: ConnectionsOption = Limits.connections,
) -> None:
    """Offer wake words to Home Assistant over Wyoming, until Ctrl+C or SIGTERM.

    Example: wakeword serve --word alexa --word "hey jarvis" --host 0.0.0.0 --zeroconf
    """
    from asr.serving.running import open_port, run_until_signalled
    from asr.serving.wyoming.discovery import announced, require_reachable
    from asr.serving.wyoming.server import WyomingServer
    from wakeword.serving.wyoming import Offer, WakeSession

    if zeroconf:
        require_reachable(host)
    trained = sorted(word_dir.glob("[!.]*.onnx")) if word_dir else []
    if word_dir and not (word_dir.is_dir() and (trained or word)):
        raise AuricleError(f"{word_dir}: {'it holds no trained words' if word_dir.is_dir() else 'no such folder'}")
    named: list[str | Path] = [*(word or ()), *trained] or [*shipped_phrases()]
    offer = Offer([Word.find(each) for each in named], Settings(sensitivity, verify))
    server = WyomingServer(open_port(host, port), partial(WakeSession, offer), Limits(connections=max_connections))
    with announced(server.socket) if zeroconf else nullcontext():
        run_until_signalled([server])
