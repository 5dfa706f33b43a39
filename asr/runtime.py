"""Running ONNX graphs: the one place that imports onnxruntime and chooses threads and devices."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asr.errors import AuricleError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_NO_CUDA = (
    "CUDA is not usable: run `pip uninstall onnxruntime onnxruntime-gpu`, then "
    "`pip install 'onnxruntime-gpu[cuda,cudnn]'`, or use --device cpu"
)
# Past this, threads spend more time meeting than multiplying.
_MAX_DEFAULT_THREADS = 8

# A streaming graph reads `state...` inputs and writes each one's successor under this prefix.
NEXT = "next_"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


@dataclass(frozen=True)
class Hardware:
    """Where graphs run. `threads=None` means the cores that this process may use."""

    threads: int | None = None
    device: Device = Device.AUTO

    def uses_cuda(self) -> bool:
        offered = _CUDA in onnxruntime.get_available_providers()
        if self.device == Device.CUDA and not offered:
            raise AuricleError(_NO_CUDA)
        return offered and self.device != Device.CPU


# Small streaming graphs cost less than waking another thread would.
ONE_THREAD = Hardware(threads=1, device=Device.CPU)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def seed_graphs(seed: int) -> None:
    """Fix the random numbers of graphs that are loaded from now on."""
    onnxruntime.set_seed(seed)


class Graph:
    """A loaded ONNX graph."""

    def __init__(self, model: Path | bytes, hardware: Hardware = ONE_THREAD) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = hardware.threads or min(usable_cores(), _MAX_DEFAULT_THREADS)
        options.log_severity_level = 4  # Faults arrive as exceptions; logging them too would say it twice.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = [_CUDA, _CPU] if hardware.uses_cuda() else [_CPU]
        if _CUDA in providers:
            onnxruntime.preload_dlls()
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
        except Exception as error:  # onnxruntime's exceptions share no narrower base.
            name = f"{model}: " if isinstance(model, Path) else ""
            raise AuricleError(f"{name}not a usable ONNX model") from error
        # onnxruntime lists CUDA whenever it was built with it, then falls back to the CPU in silence.
        if hardware.device == Device.CUDA and _CUDA not in self._session.get_providers():
            raise AuricleError(_NO_CUDA)
        self.inputs: dict[str, list[Any]] = {node.name: node.shape for node in self._session.get_inputs()}
        self.outputs: list[str] = [node.name for node in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return dict(zip(self.outputs, self._session.run(self.outputs, inputs), strict=True))


class GraphStream:
    """One stream's progress through a streaming graph. Many streams can share the graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._state = {
            name: np.zeros(shape, np.float32) for name, shape in graph.inputs.items() if NEXT + name in graph.outputs
        }

    def step(self, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        outputs = self._graph.run(inputs | self._state)
        self._state = {name: outputs.pop(NEXT + name) for name in self._state}
        return outputs
