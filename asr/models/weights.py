"""Filling a shipped graph with a checkpoint's weights, tensor by tensor, in NumPy alone."""

import json
import zipfile
import zlib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import Floats
from asr.errors import AuricleError
from asr.files import require_readable
from asr.models.architecture import GRAPH_VOCABULARY, SATURATION_GRAPH
from asr.runtime import Graph

WEIGHTS_FILE = "weights.bin"
LAYOUT_FILE = "layout.json"
# A model of a shape of its own keeps its graphs, so their inputs and outputs are a stored format. The zip file's
# comment gives any version after the first.
FORMAT_VERSION = 1
INT4_BLOCK = 128
# The CTC head's weights are named with this before them.
HEAD_PREFIX = "head."


@cache
def safe_weight_bits() -> int:
    """8, or 7 on a CPU that sums pairs of 8-bit products in 16 bits and so clips (AVX2 without VNNI)."""
    graph = Graph(SATURATION_GRAPH)
    ones = np.ones(graph.inputs["ones"], np.float32)
    return 8 if np.allclose(graph.run({"ones": ones})["means"], 1, atol=0.01) else 7


def unpack(archive: Path, folder: Path, tensor: Callable[[str], Floats], bits: int, *, with_head: bool) -> None:
    """Write the archive's graphs to `folder`, and beside them the weights that its layout asks for.

    A layout entry `layer.weight`, `layer.bias` or `layer.taps` is that tensor; any other `layer.form` is made from
    `layer.weight`.
    """

    def finite(name: str) -> Floats:
        if not np.isfinite(weight := tensor(name)).all():
            raise AuricleError(f"the checkpoint's {name} holds NaN or infinity: its weights are damaged")
        return weight

    @lru_cache(maxsize=1)
    def forms(layer: str) -> dict[str, NDArray[Any]]:
        weight = finite(f"{layer}.weight")
        return _vocabulary_forms(weight) if layer.endswith("embed_tokens") else _int8_forms(weight, bits)

    try:
        with zipfile.ZipFile(archive) as graphs:
            require_readable(int(graphs.comment or 1), FORMAT_VERSION, archive)
            layout = json.loads(graphs.read(LAYOUT_FILE))
            graphs.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise AuricleError(f"{archive}: damaged graphs; copy or export the model again") from error
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for name, place in layout.items():
            if name.startswith(HEAD_PREFIX) and not with_head:
                continue
            layer, _, form = name.rpartition(".")
            array = finite(name) if form in ("weight", "bias", "taps") else forms(layer)[form]
            array = array[:GRAPH_VOCABULARY] if layer.endswith("embed_tokens") else array
            if list(array.shape) != place["shape"]:
                raise AuricleError(f"the checkpoint's {name} has shape {array.shape}, not {place['shape']}")
            file.seek(place["offset"])
            file.write(np.ascontiguousarray(array, place["dtype"]).data)


def _int8_forms(weight: Floats, bits: int) -> dict[str, NDArray[Any]]:
    """Symmetric integers, (inputs, outputs), with a scale for each output. A convolution's inputs go tap by tap."""
    if weight.ndim == 3:
        weight = weight.swapaxes(1, 2).reshape(len(weight), -1)
    scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / (2 ** (bits - 1) - 1)
    return {"int8": np.rint(weight / scale[:, None]).astype(np.int8).T, "int8_scale": scale}


def _vocabulary_forms(weight: Floats) -> dict[str, NDArray[Any]]:
    """Half-precision rows to look up, and MatMulNBits's blocks: two 4-bit codes a byte, with zero at 8."""
    centre = weight.mean(axis=0)
    blocks = (weight - centre).reshape(len(weight), -1, INT4_BLOCK)
    lowest, highest = blocks.min(axis=2), blocks.max(axis=2)
    scale = np.where(highest > -lowest, highest, np.minimum(lowest, -1e-12)) / -8
    scaled = blocks / scale[..., None]
    codes = np.clip(np.rint(scaled, out=scaled), -8, 7, out=scaled).astype(np.int8).view(np.uint8) + 8
    packed = codes[..., ::2] | codes[..., 1::2] << 4
    return {"float16": weight.astype(np.float16), "centre": centre, "int4": packed, "int4_scale": scale}
