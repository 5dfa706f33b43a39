"""Uvicorn, with what it lacks for standing without a proxy: a cap on connections, and timeouts for stalled ones."""

import asyncio
import socket
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from asr.serving.engine import Engine
from asr.serving.limits import MAX_MESSAGE_BYTES, Limits, RefusedError
from asr.serving.running import url_of
from asr.serving.web.app import build_app
from asr.serving.web.errors import error_response
from asr.serving.web.guard import Access
from asr.serving.web.sockets import ListenerMaker, Sockets


class WebServer:
    def __init__(
        self, listener: socket.socket, engine: Engine, access: Access, listeners: Mapping[str, ListenerMaker]
    ) -> None:
        self._listener, self.url = listener, url_of("http", listener)
        sockets = Sockets(engine)
        config = uvicorn.Config(
            build_app(engine, access, sockets, listeners),
            http=type("Protocol", (_WatchedProtocol,), {"limits": engine.limits}),
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            ws_ping_timeout=None,  # A pong may wait behind much audio, and stalls have a timeout of their own.
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=round(engine.limits.finish_s),
        )
        self._server = _Uvicorn(config, sockets)

    def run(self) -> None:
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, live: Sockets) -> None:
        super().__init__(config)
        self._live = live

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn waits for requests, but would cut WebSockets off."""
        for server in self.servers:
            server.close()
        await self._live.finish()
        await super().shutdown(sockets)


class _WatchedProtocol(H11Protocol):
    limits: Limits
    _watch: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        refused = len(self.connections) > self.limits.connections
        if refused:
            error = RefusedError("too many connections: try again shortly", HTTPStatus.TOO_MANY_REQUESTS)
            self.app = error_response(error)
            self.app.headers["Connection"] = "close"
        self._start_watch(1.0 if refused else self.limits.idle_s)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watch()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._stop_watch()
        super().handle_websocket_upgrade(event)

    def on_response_complete(self) -> None:
        self._start_watch(self.limits.idle_s)
        super().on_response_complete()

    def _start_watch(self, seconds: float) -> None:
        self._stop_watch()
        self._watch = self.loop.call_later(seconds, self._check)

    def _stop_watch(self) -> None:
        if self._watch:
            self._watch.cancel()

    def _check(self) -> None:
        """Drop a client that has sent no whole request in time, or is not reading its reply."""
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            self.transport.abort()
        else:
            self._start_watch(self.limits.idle_s)
