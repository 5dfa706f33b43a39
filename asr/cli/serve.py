"""`asr serve`."""

from contextlib import nullcontext
from functools import partial
from typing import Annotated

from typer import Option

from asr.cli.options import DeviceOption, ModelOption, ThreadsOption
from asr.cli.serving import LOOPBACK, ConnectionsOption, HostOption, PortOption, ZeroconfOption
from asr.recognizer.languages import AUTO
from asr.recognizer.recognizer import load
from asr.runtime import Device
from asr.serving.limits import Limits


def serve(
    host: HostOption = LOOPBACK,
    port: PortOption = 10300,
    http_port: Annotated[int, Option(min=0, max=65_535, help="The port of OpenAI's API and the page.")] = 8000,
    no_http: Annotated[bool, Option("--no-http", help="Serve Wyoming alone.")] = False,
    api_key: Annotated[
        str | None, Option(envvar="AURICLE_API_KEY", help="What HTTP clients must give; needed beyond loopback.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Another name by which HTTP clients reach this machine; may be repeated.")
    ] = None,
    zeroconf: ZeroconfOption = False,
    model: ModelOption = AUTO,
    threads: ThreadsOption = None,
    device: DeviceOption = Device.AUTO,
    max_upload_mb: Annotated[float, Option(min=0.01, help="The largest upload.")] = Limits.upload_mb,
    max_minutes: Annotated[float, Option(min=0.01, help="The most audio in one request.")] = Limits.audio_minutes,
    max_queue: Annotated[int, Option(min=1, help="The most files in hand at once.")] = Limits.queue,
    max_streams: Annotated[int, Option(min=1, help="The most live streams at once.")] = Limits.streams,
    max_connections: ConnectionsOption = Limits.connections,
) -> None:
    """Serve Home Assistant, OpenAI's audio API, live WebSockets and a page, until Ctrl+C or SIGTERM.

    Example: asr serve --model small.en
    """
    from asr.serving.engine import Engine
    from asr.serving.running import Server, open_port, run_until_signalled
    from asr.serving.web.guard import Access
    from asr.serving.web.server import WebServer
    from asr.serving.wyoming.discovery import announced, require_reachable
    from asr.serving.wyoming.server import WyomingServer
    from asr.serving.wyoming.speech import SpeechSession, describe
    from wakeword.serving.socket import typed_word_listeners

    access = None if no_http else Access(host, api_key, allow_host or ())
    if zeroconf:
        require_reachable(host)
    limits = Limits(max_upload_mb, max_minutes, max_connections, max_streams, max_queue)
    engine = Engine(load(model, threads=threads, device=device), limits)
    listeners = typed_word_listeners() if access else {}
    wyoming = WyomingServer(open_port(host, port), partial(SpeechSession, engine, describe(engine)), limits)
    servers: list[Server] = [wyoming]
    if access:
        servers.append(WebServer(open_port(host, http_port), engine, access, listeners))
    with announced(wyoming.socket) if zeroconf else nullcontext():
        run_until_signalled(servers)
