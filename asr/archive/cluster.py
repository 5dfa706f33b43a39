"""Sharing files among the machines of a Ray cluster, each of which must see them at the same paths."""

import logging
import os
import socket
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import NodeDiedError, RayError, RayTaskError, WorkerCrashedError
from ray.exceptions import OutOfMemoryError as KilledForMemory

from asr.archive.hearing import Finishes, Heard, Setup, hear, lost
from asr.errors import AuricleError
from asr.runtime import Device

_RETRIES = 3
# Enough to keep a large cluster busy, and to make one that scales itself grow.
_MAX_IN_FLIGHT = 2000
_CONNECT_S = 5


def hear_all(sources: Sequence[Path], setup: Setup, address: str) -> Finishes:
    """Ray gives a dead worker's file to another."""
    _connect(address)
    try:
        gpus = int(setup.hardware.device == Device.CUDA)
        needs = {"CPU": setup.hardware.threads or 1, "GPU": gpus}
        task = ray.remote(hear).options(num_cpus=needs["CPU"], num_gpus=gpus, max_retries=_RETRIES)
        _require_room(needs)
        waiting = enumerate(sources)
        running: dict[Any, int] = {}
        while True:
            for index, source in islice(waiting, _MAX_IN_FLIGHT - len(running)):
                running[task.remote(source.absolute(), setup)] = index
            if not running:
                return
            if not (done := ray.wait(list(running), timeout=1)[0]):
                yield None
            for each in done:
                index = running.pop(each)
                yield index, _result(each, sources[index])
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        if address != "auto":
            # Ray itself would wait minutes for a mistyped address, and start a new cluster for "local".
            place = urlsplit(address if "//" in address else f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError(address)
            socket.create_connection((place.hostname, place.port), _CONNECT_S).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        raise AuricleError(
            f"no Ray cluster at {address}: --ray takes auto, or the HOST:PORT that `ray start --head` printed"
        ) from error


def _require_room(needs: dict[str, int]) -> None:
    """Ray would wait for ever. A head with no cores is let through, since its workers may be yet to come."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if nodes and not any(all(node.get(kind, 0) >= count for kind, count in needs.items()) for node in nodes):
        raise AuricleError(
            f"no machine of the cluster has {needs['CPU']} cores and {needs['GPU']} GPUs: change --threads or --device"
        )


def _result(task: Any, source: Path) -> Heard:
    try:
        return ray.get(task)
    except (WorkerCrashedError, NodeDiedError, KilledForMemory):
        return lost(source)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        raise AuricleError(f"on the cluster: {str(cause).strip().splitlines()[-1]}") from error
