"""Running ONNX graphs: the one place that imports onnxruntime and chooses threads and devices."""

import io
import os
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr.errors import AuricleError
from asr.models.architecture import SATURATION_GRAPH

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_SWAP = 'run `pip uninstall onnxruntime onnxruntime-gpu`, then `pip install "onnxruntime-gpu[cuda,cudnn]"`'
_NO_CUDA = f"CUDA is not usable: if `nvidia-smi` shows a GPU, {_SWAP}; or use --device cpu"
_FATAL = 4  # A log level. Faults arrive as exceptions; logging them too would say it twice.
# Past this, threads spend more time meeting than multiplying.
_MAX_DEFAULT_THREADS = 8
# Linux's control groups, in versions 2 and 1.
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")

# A streaming graph reads `state...` inputs and writes each one's successor under this prefix.
NEXT = "next_"

# An array, or a value that stays on the device that made it.
Tensor: TypeAlias = NDArray[Any] | onnxruntime.OrtValue
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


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
        if self.device == Device.CPU:
            return False
        if self.device == Device.CUDA and not _cuda_works():
            raise AuricleError(_NO_CUDA)
        return _cuda_works()


# Small streaming graphs cost less than waking another thread would.
ONE_THREAD = Hardware(threads=1, device=Device.CPU)


def usable_cores(limits: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, or fewer if its container has less CPU time than that."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        # No such file, or "max", means no limit.
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((limits / name).read_text() for name in names).split())
            cores = min(cores, max(quota // period, 1)) if quota > 0 else cores
    return cores


@cache
def _cuda_works() -> bool:
    """onnxruntime lists CUDA whenever it was built with it, then falls back to the CPU in silence."""
    if _CUDA not in onnxruntime.get_available_providers():
        if any(Path(onnxruntime.__file__).parents[1].glob("onnxruntime_gpu-*.dist-info")):
            raise AuricleError(f"onnxruntime has overwritten onnxruntime-gpu: {_SWAP}; or use --device cpu")
        return False
    onnxruntime.set_default_logger_severity(_FATAL)
    with redirect_stdout(io.StringIO()):  # It prints each library that it misses, where results go.
        onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(SATURATION_GRAPH, providers=[_CUDA, _CPU], enable_fallback=False)
    except Exception:  # A missing driver or GPU; onnxruntime's exceptions share no narrower base.
        return False
    return _CUDA in session.get_providers()


@cache
def _make_memory_pool() -> None:
    """One pool of working memory for all large graphs, which take turns. Each would otherwise keep its own peak."""
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    place = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(place, onnxruntime.OrtArenaCfg({}))


def seed_graphs(seed: int) -> None:
    """Fix the random numbers of graphs that are loaded from now on."""
    onnxruntime.set_seed(seed)


class Graph:
    """A loaded ONNX graph."""

    def __init__(self, model: Path | bytes, hardware: Hardware = ONE_THREAD) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = hardware.threads or min(usable_cores(), _MAX_DEFAULT_THREADS)
        options.log_severity_level = _FATAL
        options.enable_cpu_mem_arena, options.enable_mem_pattern = False, hardware is ONE_THREAD
        if hardware is not ONE_THREAD:  # The pool's reserve would outweigh a small graph.
            _make_memory_pool()
            options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if isinstance(model, bytes):  # Such a graph must not name files in the working folder as its weights.
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        providers = [_CUDA, _CPU] if hardware.uses_cuda() else [_CPU]
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
            self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        except Exception as error:  # onnxruntime's exceptions share no narrower base.
            name = f"{model}: " if isinstance(model, Path) else ""
            raise AuricleError(f"{name}not a usable ONNX model") from error
        self.inputs: dict[str, list[Any]] = {node.name: node.shape for node in self._session.get_inputs()}
        self.types = {node.name: _TYPES.get(node.type) for node in self._session.get_inputs()}
        self.outputs: list[str] = [node.name for node in self._session.get_outputs()]
        self._device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        # Half precision is for CUDA, but takes the same path on the CPU, where it can be tested.
        self._binds = any(node.type == "tensor(float16)" for node in self._session.get_outputs())

    def run(self, inputs: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
        return dict(zip(self.outputs, self._session.run(self.outputs, inputs), strict=True))

    def run_resident(
        self, inputs: Mapping[str, Tensor], fetch: Sequence[str] = ()
    ) -> tuple[dict[str, NDArray[Any]], dict[str, Tensor]]:
        """Return the outputs named in `fetch`, and the rest, which stay on the device to be another run's inputs."""
        if not self._binds:
            outputs = self.run(inputs)
            return {name: outputs.pop(name) for name in fetch}, dict(outputs)
        binding = self._session.io_binding()
        for name, value in inputs.items():
            (binding.bind_cpu_input if isinstance(value, np.ndarray) else binding.bind_ortvalue_input)(name, value)
        for name in self.outputs:
            binding.bind_output(name, "cpu" if name in fetch else self._device)
        self._session.run_with_iobinding(binding)
        values = dict(zip(self.outputs, binding.get_outputs(), strict=True))
        return {name: values.pop(name).numpy().copy() for name in fetch}, values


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
