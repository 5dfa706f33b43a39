"""A Wyoming server with a thread for each connection, so that one which stalls or floods holds up no other."""

import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO, cast

from wyoming.error import Error
from wyoming.event import Event, read_event, write_event

from asr.errors import AuricleError
from asr.serving.limits import MAX_MESSAGE_BYTES, Limits, Room
from asr.serving.running import url_of
from asr.serving.wyoming.session import Session

_MAX_HEADER_BYTES = 1 << 16
_POLL_S = 0.1
_LINGER_S = 1.0


class WyomingServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, new_session: Callable[[], Session], limits: Limits) -> None:
        socketserver.BaseServer.__init__(self, listener.getsockname(), socketserver.BaseRequestHandler)
        self.socket, self.url = listener, url_of("tcp", listener)
        self._new_session, self._limits = new_session, limits
        self._room, self._stopping = Room(limits.connections, "connections"), threading.Event()
        self._sessions: dict[socket.socket, Session] = {}

    def run(self) -> None:
        with self:
            self.serve_forever(_POLL_S)
        give_up_at_s = time.monotonic() + self._limits.idle_s
        while self._room.used:
            for connection, session in self._sessions.copy().items():
                with suppress(OSError):
                    if time.monotonic() > give_up_at_s:
                        connection.shutdown(socket.SHUT_RDWR)
                    elif not session.owes_answer:
                        connection.shutdown(socket.SHUT_RD)
            time.sleep(_POLL_S)

    def stop(self) -> None:
        self._stopping.set()
        self.shutdown()

    def finish_request(self, request: Any, client_address: object) -> None:
        request.settimeout(self._limits.idle_s)
        # A client that vanishes or stalls raises OSError, and there is nobody left to tell.
        with suppress(OSError), request.makefile("rwb") as wire:
            try:
                with self._room.take(), self._session(request) as session:
                    self._converse(request, wire, session)
            except AuricleError as error:
                write_event(Error(str(error)).event(), wire)
                _linger(request)

    @contextmanager
    def _session(self, connection: socket.socket) -> Iterator[Session]:
        with closing(self._new_session()) as self._sessions[connection]:
            try:
                yield self._sessions[connection]
            finally:
                del self._sessions[connection]

    def _converse(self, connection: socket.socket, wire: BinaryIO, session: Session) -> None:
        reader = _EventReader(wire)
        while event := reader.next():
            for reply in session.answer(event):
                write_event(reply.event(), wire)
            if self._stopping.is_set() and not session.owes_answer:
                return
            if session.patience_s > (connection.gettimeout() or 0):
                connection.settimeout(session.patience_s)


class _EventReader:
    """The library's parser reads as much as a client tells it to, and takes the header's shape on trust."""

    def __init__(self, wire: BinaryIO) -> None:
        self._wire, self._ended = wire, False

    def next(self) -> Event | None:
        with suppress(AttributeError, KeyError, RecursionError, TypeError):
            event = read_event(cast(BinaryIO, self))
            if self._ended or (event and isinstance(event.type, str) and isinstance(event.data, dict)):
                return event
        raise AuricleError("that is not a Wyoming event")

    def readline(self) -> bytes:
        line = self._wire.readline(_MAX_HEADER_BYTES)
        self._ended = not line
        return line

    def read(self, size: int) -> bytes:
        if size > MAX_MESSAGE_BYTES:
            raise AuricleError(f"an event may hold at most {MAX_MESSAGE_BYTES} bytes")
        return self._wire.read(size)


def _linger(connection: socket.socket) -> None:
    """Closing on unread data resets the connection, which can destroy the error before the client reads it."""
    connection.shutdown(socket.SHUT_WR)
    connection.settimeout(_LINGER_S)
    until_s = time.monotonic() + _LINGER_S
    while connection.recv(_MAX_HEADER_BYTES) and time.monotonic() < until_s:
        pass
