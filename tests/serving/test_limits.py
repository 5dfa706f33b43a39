"""Who may ask, how much, and what a misbehaving client can do to the rest."""

import asyncio
import http.client
import json
import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import openai
import psutil
import pytest
from websockets import InvalidStatus
from wyoming.audio import AudioStop
from wyoming.event import read_event, write_event
from wyoming.info import Describe
from wyoming.ping import Ping

from asr.audio.pcm import to_int16, write_wav
from asr.recognizer.recognizer import Recognizer
from asr.serving.limits import Limits
from tests.microphone import wait_for
from tests.serving.servers import (
    HOST,
    audio_events,
    client,
    exchange,
    launched,
    messages,
    raw,
    serving,
    until_closed,
    websocket,
)
from tests.support import EXAMPLE, EXAMPLE_TEXT, hiss, refusal, save, silence, words

KEY = "open sesame"
BEARER = {"Authorization": f"Bearer {KEY}"}
FORM_START = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


def upload_head(framing):
    lines = ["POST /v1/audio/transcriptions HTTP/1.1", "Host: localhost", f"Authorization: Bearer {KEY}", framing]
    return "\r\n".join([*lines, "Connection: close", "Content-Type: multipart/form-data; boundary=x", "\r\n"]).encode()


def status(server, path, **headers):
    with closing(http.client.HTTPConnection(HOST, server.http, timeout=60)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def transcribe(server, file=EXAMPLE):
    with client(server, KEY) as api:
        return words(api.audio.transcriptions.create(file=file, model="whisper-1").text)


@pytest.fixture(scope="module")
def strict(recognizer):
    limits = Limits(upload_mb=2, audio_minutes=1, connections=12, streams=2, queue=1)
    with serving(recognizer, limits, KEY) as ports:
        yield ports


def test_the_key_guards_the_api_but_not_the_page_or_the_health_check(strict):
    with pytest.raises(openai.AuthenticationError) as fault:
        client(strict, "wrong").models.list()
    assert fault.value.code == "invalid_api_key"
    assert [status(strict, path) for path in ("/v1/models", "/", "/health", "/../app.py")] == [401, 200, 200, 404]
    with pytest.raises(InvalidStatus, match="401"), websocket(strict):
        pass
    for way in ({"additional_headers": BEARER}, {"subprotocols": [f"key.{KEY.encode().hex()}"]}):
        with websocket(strict, **way) as live:
            live.send("end")
            assert (messages(live), live.close_code) == ([], 1000)


def test_other_sites_pages_are_refused(strict):
    own = f"{HOST}:{strict.http}"
    for host in (own, "localhost:1", "[::1]:8000", "speech.test"):
        assert status(strict, "/v1/models", Host=host, Origin=f"http://{host}", **BEARER) == 200
    for host in ("rebound.test", "localhost.rebound.test", "[", ""):
        assert status(strict, "/", Host=host) == 403
    for origin in ("http://other.test", f"http://{HOST}:1", f"http://{own}.other.test", "null"):
        assert status(strict, "/v1/models", Origin=origin, **BEARER) == 403
    with (
        pytest.raises(InvalidStatus, match="403"),
        websocket(strict, origin="http://other.test", additional_headers=BEARER),
    ):
        pass


def test_http_beyond_loopback_needs_a_key_and_zeroconf_needs_more_than_loopback(tmp_path):
    serve = ("asr", "serve", "--model", tmp_path)  # With no model, nothing opens even if a check is broken.
    assert "AURICLE_API_KEY" in refusal(*serve, "--host", "0.0.0.0", env={"AURICLE_API_KEY": ""})
    assert "--zeroconf needs" in refusal(*serve, "--zeroconf")


def test_too_large_an_upload_is_refused_unread_and_none_touches_the_disk(strict, example, tmp_path, monkeypatch):
    assert b" 413 " in until_closed(raw(strict.http, upload_head("Content-Length: 3000000")))
    chunk = FORM_START + bytes(2_000_001 - len(FORM_START))
    unannounced = upload_head("Transfer-Encoding: chunked") + b"%x\r\n" % len(chunk) + chunk
    assert b" 413 " in until_closed(raw(strict.http, unannounced))
    write_wav(tmp_path / "large.wav", np.concatenate([example, silence(45)]))
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: 1 / 0)
    assert transcribe(strict, tmp_path / "large.wav") == EXAMPLE_TEXT


def test_a_malformed_form_is_the_clients_fault(strict):
    assert b" 400 " in until_closed(raw(strict.http, upload_head("Content-Length: 9") + b"--x\r\n\0\0\0\0"))


def test_too_long_audio_is_refused_whatever_its_header_says(strict, tmp_path):
    honest = save(tmp_path / "long.flac", silence(70), codec="flac").read_bytes()
    lengthless = honest[:22] + bytes(4) + honest[26:]
    for data in (honest, lengthless):
        with pytest.raises(openai.APIStatusError, match=r"413.*longer than 1 minutes"):
            transcribe(strict, ("a.flac", data))
    (reply,) = asyncio.run(exchange(strict.wyoming, *audio_events(silence(61), 1 << 20)))
    assert "longer than" in reply.data["text"]


def test_a_full_queue_refuses_at_once(strict, monkeypatch):
    entered, release, readings = threading.Event(), threading.Event(), Recognizer.readings

    def held(*arguments):
        entered.set()
        release.wait(60)
        yield from readings(*arguments)

    monkeypatch.setattr(Recognizer, "readings", held)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(transcribe, strict)
        assert entered.wait(60)
        with pytest.raises(openai.RateLimitError):
            transcribe(strict)
        assert status(strict, "/health") == 200
        release.set()
        assert first.result() == EXAMPLE_TEXT


def test_streams_and_connections_are_capped_and_given_back(strict):
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(websocket(strict, additional_headers=BEARER))
        wait_for(lambda: strict.engine.streams.used == 2)
        with websocket(strict, additional_headers=BEARER) as live:
            assert ("too many" in messages(live)[0]["error"]["message"], live.close_code) == (True, 1013)
        for _ in range(12):
            stack.enter_context(raw(strict.http))
            assert stack.enter_context(raw(strict.wyoming, b'{"type": "ping"}\n')).recv(100)
        assert status(strict, "/health") == 429
        assert b"too many connections" in until_closed(raw(strict.wyoming))
    wait_for(lambda: not strict.engine.streams.used and status(strict, "/health") == 200)
    wait_for(lambda: asyncio.run(exchange(strict.wyoming, Describe()))[0].type == "info")


def stall(server):
    """Connections that stop at each point where a client can."""
    start = json.dumps({"type": "audio-start", "data": {"rate": 16_000, "width": 2, "channels": 1}}).encode()
    return [
        raw(server.http),
        raw(server.http, b"GET / HT"),
        raw(server.http, upload_head("Content-Length: 1000000") + FORM_START),
        raw(server.wyoming, b'{"type": '),
        raw(server.wyoming, start + b'\n{"type": "audio-chunk", "payload_length": 100}\nab'),
    ]


def test_stalled_clients_hold_up_no_other(strict):
    with ExitStack() as stack:
        for connection in stall(strict):
            stack.enter_context(connection)
        assert b" 400 " in until_closed(raw(strict.http, os.urandom(100) + b"\0\r\n\r\n"))
        assert transcribe(strict) == EXAMPLE_TEXT
        assert asyncio.run(exchange(strict.wyoming, *audio_events(hiss(1))))[0].type == "transcript"


def test_stalled_clients_are_dropped(recognizer):
    with serving(recognizer, Limits(idle_s=0.5)) as server, websocket(server) as live:
        replies = [until_closed(connection) for connection in stall(server)]
        assert [b" 408 " in reply for reply in replies] == [False, False, True, False, False]
        assert "no audio" in messages(live)[0]["error"]["message"]
        wait_for(lambda: not server.engine.streams.used)


def test_sigterm_finishes_the_work_in_hand_and_nothing_said_is_logged_or_kept(example, tmp_path):
    body = FORM_START + EXAMPLE.read_bytes() + b"\r\n--x--\r\n"
    private = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with (
        launched("asr", "serve", "--http-port", 0, "--threads", 1, **private) as (process, server),
        ExitStack() as stack,
    ):
        upload = raw(server.http, upload_head(f"Content-Length: {len(body)}") + body[:1000])
        idle = raw(server.wyoming)
        wire = stack.enter_context(stack.enter_context(raw(server.wyoming)).makefile("rwb"))
        for event in [*audio_events(example, stop=False), Ping()]:
            write_event(event.event(), wire)
        assert read_event(wire).type == "pong"
        live = stack.enter_context(websocket(server))
        live.send(to_int16(example[:44_000]).tobytes())
        assert not json.loads(live.recv(60))["final"]

        process.terminate()
        assert until_closed(idle) == b""
        assert (messages(live)[-1]["final"], live.close_code) == (True, 1001)
        time.sleep(0.3)
        upload.sendall(body[1000:])
        assert b"set a timer" in until_closed(upload).lower()
        write_event(AudioStop().event(), wire)
        assert words(read_event(wire).data["text"]) == EXAMPLE_TEXT
        assert (process.wait(60), process.stderr.read()) == (0, "Finishing the work in hand.\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rounds", [40, pytest.param(1700, marks=pytest.mark.slow)])
def test_connections_leave_nothing_behind(server, rounds):
    def visit(count):
        for _ in range(count):
            asyncio.run(exchange(server.wyoming, *audio_events(hiss(0.2), stop=False)))
            status(server, "/health")
            with websocket(server) as live:
                live.send(bytes(6400))
        wait_for(lambda: not server.engine.streams.used)
        process = psutil.Process()
        return np.array([len(process.net_connections()), process.num_threads(), process.memory_info().rss / 1e6])

    before = visit(10)
    assert (visit(rounds) - before < 10).all()
