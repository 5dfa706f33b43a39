"""Live audio over a WebSocket: 16-bit mono PCM in, a JSON object for each result out."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from http import HTTPStatus
from typing import Any, Protocol, TypeAlias, TypeVar

from anyio import CapacityLimiter, to_thread
from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from asr.audio.pcm import SAMPLE_RATE, Samples
from asr.errors import AuricleError
from asr.serving.engine import Engine
from asr.serving.limits import RefusedError
from asr.serving.raw import RawAudio
from asr.serving.web.backlog import Backlog
from asr.serving.web.errors import error_body, status_of
from asr.serving.web.guard import KEY_PROTOCOL

Number = TypeVar("Number", int, float)

_END = "end"


class Listener(Protocol):
    """`asr.live.Stream` and `wakeword.Detector` alike. The results are dataclasses."""

    def feed(self, samples: Samples) -> Sequence[Any]: ...

    def flush(self) -> Sequence[Any]: ...


ListenerMaker: TypeAlias = Callable[[Mapping[str, str]], Listener]


def number(query: Mapping[str, str], name: str, default: Number) -> Number:
    try:
        return type(default)(query.get(name, default))
    except ValueError:
        raise AuricleError(f"{name} must be a number, such as {default}") from None


class Sockets:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._threads = engine, CapacityLimiter(engine.limits.streams)
        self._readers: set[asyncio.Task[None]] = set()
        self._stopping = False

    async def finish(self) -> None:
        """End every stream as if its client had, so that each gets its last results."""
        self._stopping = True
        for reader in self._readers:
            reader.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._engine.limits.idle_s):
                while self._readers:
                    await asyncio.sleep(0.05)

    async def serve(self, make: ListenerMaker, socket: WebSocket) -> None:
        await socket.accept(
            next((each for each in socket.scope["subprotocols"] if each.startswith(KEY_PROTOCOL)), None)
        )
        with suppress(WebSocketDisconnect, TimeoutError):
            try:
                with self._engine.streams.take():
                    audio = RawAudio(number(socket.query_params, "rate", SAMPLE_RATE))
                    await self._converse(socket, audio, await self._compute(make, socket.query_params))
            except AuricleError as error:
                busy = status_of(error) == HTTPStatus.TOO_MANY_REQUESTS
                await self._send(socket, error_body(error))
                await socket.close(status.WS_1013_TRY_AGAIN_LATER if busy else status.WS_1008_POLICY_VIOLATION)

    async def _converse(self, socket: WebSocket, audio: RawAudio, listener: Listener) -> None:
        backlog = Backlog()
        reader = asyncio.create_task(self._read(socket, backlog))
        reader.add_done_callback(lambda _: backlog.end())
        self._readers.add(reader)
        try:
            while data := await backlog.take():
                await self._tell(socket, lambda data: listener.feed(audio.feed(data)), data)
            await self._tell(socket, lambda: [*listener.feed(audio.flush()), *listener.flush()])
            if not reader.cancelled():
                reader.result()
            await socket.close(status.WS_1001_GOING_AWAY if self._stopping else status.WS_1000_NORMAL_CLOSURE)
        finally:
            self._readers.discard(reader)
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)

    async def _read(self, socket: WebSocket, backlog: Backlog) -> None:
        while not self._stopping:
            try:
                async with asyncio.timeout(self._engine.limits.idle_s):
                    message = await socket.receive()
            except TimeoutError:
                raise RefusedError("no audio came for too long", HTTPStatus.REQUEST_TIMEOUT) from None
            if message["type"] == "websocket.disconnect" or message.get("text") == _END:
                return
            if message.get("bytes") is None:
                raise AuricleError(f"send audio in binary messages, and then the text {_END!r}")
            await backlog.put(message["bytes"])

    async def _tell(self, socket: WebSocket, work: Callable[..., Sequence[Any]], *arguments: object) -> None:
        if socket.client_state == WebSocketState.DISCONNECTED:
            raise WebSocketDisconnect
        for result in await self._compute(work, *arguments):
            await self._send(socket, asdict(result))

    async def _send(self, socket: WebSocket, fields: dict[str, Any]) -> None:
        async with asyncio.timeout(self._engine.limits.idle_s):  # A client may stop reading.
            await socket.send_json(fields)

    async def _compute(self, work: Callable[..., Any], *arguments: object) -> Any:
        def in_turn() -> Any:
            with self._engine.turns:
                return work(*arguments)

        return await to_thread.run_sync(in_turn, limiter=self._threads)
