"""Who may ask: holders of the API key, and no other site's page."""

import hmac
import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from asr.errors import AuricleError
from asr.serving.limits import RefusedError
from asr.serving.running import address_of
from asr.serving.web.errors import error_response

# A browser cannot give a WebSocket a header, so it offers the key, in hexadecimal, as a subprotocol.
KEY_PROTOCOL = "key."
_KEYED_PATHS = "/v1/"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    host: str
    api_key: str | None = None
    names: Sequence[str] = ()  # host names, other than the machine's own, by which clients reach the server

    def __post_init__(self) -> None:
        if not self.api_key and not address_of(self.host).is_loopback:
            raise AuricleError(
                f"other machines could use HTTP on {self.host}: set AURICLE_API_KEY or --api-key, or give --no-http"
            )


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._key = app, (access.api_key or "").encode()
        own = socket.gethostname()
        names = ("localhost", access.host, own, f"{own.partition('.')[0]}.local", *access.names)
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check(HTTPConnection(scope))
        except RefusedError as error:
            await error_response(error)(scope, receive, send)
        else:
            await self._app(scope, receive, send_with_headers)

    def _check(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            raise RefusedError("unknown host name: start the server with --allow-host NAME", HTTPStatus.FORBIDDEN)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise RefusedError("pages from other sites may not use this server", HTTPStatus.FORBIDDEN)
        if self._key and request.scope["path"].startswith(_KEYED_PATHS) and not self._has_key(request):
            raise RefusedError("the API key is missing or wrong", HTTPStatus.UNAUTHORIZED)

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot be served from our bare address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _has_key(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(token.strip().encode("latin-1"), self._key)
        wanted = f"{KEY_PROTOCOL}{self._key.hex()}".encode()
        return any(hmac.compare_digest(each.encode(), wanted) for each in request.scope.get("subprotocols", ()))
