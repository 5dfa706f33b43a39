"""Announcing a Wyoming server over zeroconf, so that Home Assistant offers to add it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from zeroconf import ServiceInfo, Zeroconf

from asr.errors import AuricleError
from asr.serving.running import address_of

_SERVICE = "_wyoming._tcp.local."
_MDNS = "224.0.0.251", 5353


def require_reachable(host: str) -> None:
    if (address := address_of(host)).is_loopback or address.version != 4:
        raise AuricleError("--zeroconf needs an IPv4 address that other machines can reach: give --host 0.0.0.0")


@contextmanager
def announced(listener: socket.socket) -> Iterator[None]:
    host, port = listener.getsockname()
    address = _outward_address() if address_of(host).is_unspecified else host
    # Home Assistant knows a service again by this name, so it must not change between runs.
    name = f"auricle-{socket.gethostname().partition('.')[0][:40]}-{port}"
    service = ServiceInfo(_SERVICE, f"{name}.{_SERVICE}", port, parsed_addresses=[address], server=f"{name}.local.")
    with Zeroconf([address]) as zeroconf:
        zeroconf.register_service(service, allow_name_change=True)
        yield


def _outward_address() -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(_MDNS)  # This only chooses a route; nothing is sent.
        return probe.getsockname()[0]
