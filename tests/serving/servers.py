"""Servers on free loopback ports, and the ways that tests talk to them."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import openai
from websockets import ConnectionClosed
from websockets.sync.client import connect
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from asr.audio.pcm import to_int16
from asr.serving.engine import Engine
from asr.serving.running import open_port, running
from asr.serving.web.guard import Access
from asr.serving.web.server import WebServer
from asr.serving.wyoming.server import WyomingServer
from asr.serving.wyoming.speech import SpeechSession, describe
from tests.support import command
from wakeword.serving.socket import typed_word_listeners

HOST = "127.0.0.1"


@contextmanager
def serving(recognizer, limits, api_key=None):
    engine = Engine(recognizer, limits)
    wyoming, http = open_port(HOST, 0), open_port(HOST, 0)
    servers = [
        WyomingServer(wyoming, partial(SpeechSession, engine, describe(engine)), limits),
        WebServer(http, engine, Access(HOST, api_key, ["speech.test"]), typed_word_listeners()),
    ]
    with running(servers):
        yield SimpleNamespace(wyoming=wyoming.getsockname()[1], http=http.getsockname()[1], engine=engine)


@contextmanager
def launched(*arguments, **options):
    """A real command, and the ports that it names when it is ready."""
    with subprocess.Popen(command(*arguments, "--port", 0), stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            ready = next(line for line in process.stderr if line.startswith(("Ready", "error", "Traceback")))
            assert ready.startswith(f"Ready on tcp://{HOST}:"), ready + process.stderr.read()
            ports = [int(port) for port in re.findall(r":(\d+)", ready)]
            yield process, SimpleNamespace(wyoming=ports[0], http=ports[-1])
        finally:
            process.kill()


def client(server, api_key="unused"):
    return openai.OpenAI(base_url=f"http://{HOST}:{server.http}/v1", api_key=api_key, max_retries=0)


def raw(port, data=b""):
    connection = socket.create_connection((HOST, port), timeout=60)
    connection.sendall(data)
    return connection


def until_closed(connection):
    with connection, connection.makefile("rb") as reply:
        try:
            return reply.read()
        except ConnectionResetError:
            return b""


def websocket(server, path="/v1/live", **options):
    return connect(f"ws://{HOST}:{server.http}{path}", proxy=None, max_queue=None, open_timeout=60, **options)


def messages(live):
    """All that comes until the server closes the socket."""
    received = []
    with suppress(ConnectionClosed):
        while True:
            received.append(json.loads(live.recv(120)))
    return received


def audio_events(samples, chunk_bytes=2048, stop=True):
    pcm = to_int16(samples).tobytes()
    chunks = (AudioChunk(16_000, 2, 1, pcm[at : at + chunk_bytes]) for at in range(0, len(pcm), chunk_bytes))
    return [AudioStart(16_000, 2, 1), *chunks, *([AudioStop()] if stop else [])]


async def exchange(port, *events):
    """Send these with the `wyoming` client, and return every reply."""
    async with AsyncTcpClient(HOST, port) as wyoming:
        for event in events:
            await wyoming.write_event(event.event())
        wyoming._writer.write_eof()
        replies = []
        while reply := await wyoming.read_event():
            replies.append(reply)
        return replies
