"""Opening ports, and running servers until a signal asks them to finish."""

import ipaddress
import logging
import signal
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

from asr.errors import AuricleError

log = logging.getLogger(__name__)


class Server(Protocol):
    url: str

    def run(self) -> None:
        """Serve until asked to stop, and return when the work in hand is done."""

    def stop(self) -> None:
        """Ask `run` to return."""


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address(host if ":" in host else socket.gethostbyname(host))
    except (OSError, ValueError) as error:
        raise AuricleError(f"--host {host!r} is not an address: use 127.0.0.1, or 0.0.0.0 for all") from error


def open_port(host: str, port: int) -> socket.socket:
    address = address_of(host)
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]  # os.strerror does not know Windows' socket errors.
        raise AuricleError(f"cannot listen on {host} port {port}: {cause}") from error
    # Connections inherit this. Without it, a reply written in two pieces waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(scheme: str, listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


@contextmanager
def running(servers: Sequence[Server]) -> Iterator[None]:
    """Run each on a thread of its own. Leaving waits for the work in hand."""
    threads = [threading.Thread(target=server.run, daemon=True) for server in servers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for server in servers:
            server.stop()
        for thread in threads:
            thread.join()


def run_until_signalled(servers: Sequence[Server]) -> None:
    """SIGTERM and Ctrl+C finish the work in hand. A second one does not wait."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running(servers):
        with suppress(KeyboardInterrupt):
            log.info("Ready on %s", " and ".join(server.url for server in servers))
            while True:
                time.sleep(1)
        log.info("Finishing the work in hand.")
