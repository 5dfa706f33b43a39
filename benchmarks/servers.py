"""The servers under load: `python -m benchmarks.servers MANIFEST WAKE_CLIPS`.

Each is the real command in a process of its own. The clients run here, on the same cores, in real time.
"""

import asyncio
import http.client
import json
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import psutil
from typer import Argument, Option
from websockets.asyncio.client import connect
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.ping import Ping

import asr
from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, Samples, to_int16, to_samples, write_wav
from asr.corpora import read_manifest
from asr.terminal import run_script
from benchmarks.common import print_table
from benchmarks.live import percentiles_ms, room_tone

_HOST = "127.0.0.1"
_WAKE_STREAMS = 100
_LIVE_STREAMS = 6
_REQUESTS = 60
_CONNECTIONS = 5000
_CHUNK_S = 0.04

Row = tuple[str, str]


class Running(NamedTuple):
    process: psutil.Process
    wyoming: int
    http: int

    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def _launched(name: str, *arguments: str) -> Iterator[Running]:
    command = [str(Path(sysconfig.get_path("scripts")) / name), "serve", "--port=0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ports = re.findall(r":(\d+)", next(line for line in process.stderr or () if line.startswith("Ready")))
            yield Running(psutil.Process(process.pid), int(ports[0]), int(ports[-1]))
        finally:
            process.terminate()
            sys.stderr.write(process.communicate()[1])


async def _chunks(audio: Samples, start_s: float) -> AsyncIterator[bytes]:
    """Each is held back until a microphone that began at `start_s` would have it."""
    pcm, size = to_int16(audio), to_samples(_CHUNK_S)
    for at in range(0, len(pcm), size):
        await asyncio.sleep(start_s + (at + size) / SAMPLE_RATE - time.monotonic())
        yield pcm[at : at + size].tobytes()


def _joined(clips: Sequence[Samples], seconds: float) -> Samples:
    pieces = [piece for clip in clips for piece in (clip, room_tone(1.5))]
    return np.concatenate([*pieces, room_tone(seconds)])[: to_samples(seconds)]


async def _wyoming(port: int, audio: Samples, start_s: float = 0) -> list[tuple[int, float]]:
    """Each detection's place in the stream in milliseconds, and how long after that it arrived."""

    async def send() -> None:
        await client.write_event(AudioStart(SAMPLE_RATE, 2, 1).event())
        async for chunk in _chunks(audio, start_s):
            await client.write_event(AudioChunk(SAMPLE_RATE, 2, 1, chunk).event())
        await client.write_event(AudioStop().event())
        await client.write_event(Ping().event())

    heard = []
    async with AsyncTcpClient(_HOST, port) as client, asyncio.TaskGroup() as tasks:
        tasks.create_task(send())
        while (event := await client.read_event()) and event.type != "pong":
            if event.type == "detection":
                heard.append((event.data["timestamp"], time.monotonic() - start_s - event.data["timestamp"] / 1000))
    return heard


async def _live(port: int, audio: Samples, start_s: float = 0) -> list[float]:
    """For each final, the time since the audio that showed the speech to be over was due to be sent."""

    async def send() -> None:
        async for chunk in _chunks(audio, start_s):
            await live.send(chunk)
        await live.send("end")

    async with connect(f"ws://{_HOST}:{port}/v1/live", proxy=None) as live, asyncio.TaskGroup() as tasks:
        tasks.create_task(send())
        captions = [(time.monotonic(), json.loads(message)) async for message in live]
    return [now_s - start_s - caption["time"] for now_s, caption in captions if caption["final"]]


def _post(connection: http.client.HTTPConnection, wav: bytes) -> str:
    body = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n' + wav + b"\r\n--x--\r\n"
    connection.request("POST", "/v1/audio/transcriptions", body, {"Content-Type": "multipart/form-data; boundary=x"})
    return json.load(connection.getresponse())["text"]


async def _wake_streams(server: Running, clips: Sequence[Samples], seconds: float) -> list[Row]:
    """Ten different recordings, ten streams of each, whose starts are spread over five seconds."""
    random = np.random.default_rng(0)
    audios = [_joined([clips[at] for at in random.permutation(len(clips))], seconds) for _ in range(10)]
    alone = [[ms for ms, _ in await _wyoming(server.wyoming, audio)] for audio in audios]
    now_s, cpu_s = time.monotonic(), server.cpu_s()
    starts_s = now_s + random.uniform(0.5, 5.5, _WAKE_STREAMS)
    heard = await asyncio.gather(*(_wyoming(server.wyoming, audios[n % 10], s) for n, s in enumerate(starts_s)))
    same = sum([ms for ms, _ in each] == alone[n % 10] for n, each in enumerate(heard))
    delays_s = [delay_s for each in heard for _, delay_s in each]
    return [
        ("Wake streams with the same detections as alone", f"{same} of {_WAKE_STREAMS}"),
        (f"Their delay, ms: median, 95th percentile of {len(delays_s)}", percentiles_ms(delays_s, 50, 95)),
        ("Cores used by the server", f"{(server.cpu_s() - cpu_s) / seconds:.2f}"),
    ]


async def _live_streams(server: Running, clips: Sequence[Samples], seconds: float) -> list[Row]:
    now_s, cpu_s = time.monotonic(), server.cpu_s()
    streams = (
        _live(server.http, _joined(clips[n::_LIVE_STREAMS], seconds), now_s + 0.5 + 0.77 * n)
        for n in range(_LIVE_STREAMS)
    )
    waits_s = [wait_s for each in await asyncio.gather(*streams) for wait_s in each]
    name = f"{_LIVE_STREAMS} live streams' finals, ms: median, 95th percentile of {len(waits_s)}"
    return [(name, percentiles_ms(waits_s, 50, 95)), ("Cores used", f"{(server.cpu_s() - cpu_s) / seconds:.2f}")]


def _overhead(server: Running, clips: Sequence[Samples], threads: int | None) -> list[Row]:
    recognizer, seconds = asr.load(threads=threads), []
    with tempfile.TemporaryDirectory() as folder, closing(http.client.HTTPConnection(_HOST, server.http)) as connection:
        for clip in [clip for clip in clips if len(clip) >= to_samples(5)][:_REQUESTS]:
            write_wav(path := Path(folder) / "clip.wav", clip[: to_samples(5)])
            wav, started_s = path.read_bytes(), time.perf_counter()
            text, called_s = recognizer.transcribe(path).text, time.perf_counter()
            assert _post(connection, wav) == text
            seconds.append((called_s - started_s, time.perf_counter() - called_s))
    calls_s, requests_s = np.array(seconds).T
    return [
        (f"The Python call on a 5 s clip, ms: median of {len(seconds)}", percentiles_ms(calls_s, 50)),
        ("The request costs more by, ms: median", f"{1000 * np.median(requests_s - calls_s):.1f}"),
    ]


async def _memory(name: str, server: Running, speech: Samples) -> list[Row]:
    """Every connection carries audio, by each protocol in turn; one in 49 carries speech."""
    megabytes = []
    with tempfile.TemporaryDirectory() as folder:
        write_wav(spoken := Path(folder) / "spoken.wav", speech)
        write_wav(quiet := Path(folder) / "quiet.wav", room_tone(0.2))
        for number in range(1, _CONNECTIONS + 1):
            audio, path = (room_tone(0.2), quiet) if number % 49 else (speech, spoken)
            if number % 3 == 0 or server.http == server.wyoming:
                await _wyoming(server.wyoming, audio)
            elif number % 3 == 1:
                await _live(server.http, audio)
            else:
                with closing(http.client.HTTPConnection(_HOST, server.http)) as connection:
                    _post(connection, path.read_bytes())
            if number % 1000 == 0:
                megabytes.append(f"{server.process.memory_info().rss / 1e6:.0f}")
    return [(f"`{name} serve`, MB after each 1,000 connections", ", ".join(megabytes))]


def _figures(
    speech: list[Samples], wakes: list[Samples], seconds: float, parts: list[str], threads: int | None
) -> Iterator[Row]:
    with _launched("asr", "--http-port=0", *([f"--threads={threads}"] if threads else [])) as server:
        if "request" in parts:
            yield from _overhead(server, speech, threads)
        if "live" in parts:
            yield from asyncio.run(_live_streams(server, speech, 2 * seconds))
        if "memory" in parts:
            yield from asyncio.run(_memory("asr", server, speech[0][: to_samples(2)]))
    with _launched("wakeword", "--word=alexa") as server:
        if "wake" in parts:
            yield from asyncio.run(_wake_streams(server, [*wakes[:20], *speech[:20]], seconds))
        if "memory" in parts:
            yield from asyncio.run(_memory("wakeword", server, wakes[0]))


def main(
    manifest: Path,
    wake_clips: Annotated[Path, Argument(help='A folder of recordings of "alexa".')],
    seconds: Annotated[float, Option(help="The length of each wake stream; live streams are twice as long.")] = 45,
    parts: str = "request,live,wake,memory",
    threads: int | None = None,
) -> None:
    """Load the servers with requests, live streams and wake streams.

    Example: python -m benchmarks.servers test-clean-200 alexa --seconds 30
    """
    speech = [read_audio(each.path) for each in read_manifest(manifest)]
    wakes = [read_audio(path) for path in find_audio(wake_clips)]
    print_table(["Figure", "Measured"], _figures(speech, wakes, seconds, parts.split(","), threads))


if __name__ == "__main__":
    run_script(main)
