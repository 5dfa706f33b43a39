"""What all exports share: tracing, tidying, and the comparison with PyTorch."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
import onnxscript.optimizer
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from asr.errors import AuricleError
from export.gru import with_onnx_grus

_OPSET = 21
# Larger constants, the Fourier basis above all, are left for onnxruntime to fold when it loads the graph.
_MAX_FOLDED_ELEMENTS = 2048


class ExportMismatchError(AuricleError):
    """An exported graph does not compute what its network does."""


def trace(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    varying: Mapping[str, Sequence[int]] | None = None,
) -> ir.Model:
    """Trace `module.forward(*inputs)`, its weights under their own names. `varying` lists inputs' free axes."""
    shapes = tuple(dict.fromkeys((varying or {}).get(name, ()), torch.export.Dim.DYNAMIC) for name in inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            with_onnx_grus(module.eval()),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=(shapes,) if varying else None,
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def tidy(model: ir.Model) -> ir.Model:
    """Simplify a traced graph, and drop its notes, which hold the exporting machine's paths."""
    onnxscript.optimizer.optimize(model, input_size_limit=_MAX_FOLDED_ELEMENTS, output_size_limit=_MAX_FOLDED_ELEMENTS)
    graph = model.graph
    values = [
        *graph.inputs,
        *graph.initializers.values(),
        *(value for node in graph for value in node.outputs),
    ]
    for notes in (model.metadata_props, graph.metadata_props, *(each.metadata_props for each in graph)):
        notes.clear()
    for value in values:
        value.metadata_props.clear()
    return model


def halve_weights(model: ir.Model) -> ir.Model:
    """Store as float16 every weight that loses nothing by it; onnxruntime widens them again on loading."""
    graph = model.graph
    for name, value in list(graph.initializers.items()):
        assert value.const_value is not None
        weight = value.const_value.numpy()
        if weight.dtype == np.float32 and weight.size > 64 and (weight.astype(np.float16) == weight).all():
            half = ir.val(f"{name}.half", const_value=ir.tensor(weight.astype(np.float16)))
            widen = ir.node("Cast", [half], {"to": ir.DataType.FLOAT})
            value.replace_all_uses_with(widen.outputs[0])
            del graph.initializers[name]
            graph.register_initializer(half)
            graph.insert_before(graph[0], widen)
    return model


def serialise(model: ir.Model) -> bytes:
    return ir.to_proto(model).SerializeToString()


def require_close(name: str, exported: NDArray[Any], expected: Tensor, tolerance: float = 1e-3) -> None:
    """Fail unless the error's norm is within `tolerance` of the expected values' norm."""
    wanted = expected.detach().numpy()
    if exported.shape != wanted.shape:
        raise ExportMismatchError(f"the exported {name} has shape {exported.shape}, not {wanted.shape}")
    error = np.linalg.norm(exported - wanted) / max(float(np.linalg.norm(wanted)), 1e-12)
    if not error <= tolerance:
        raise ExportMismatchError(f"the exported {name} differs from PyTorch's by {error:.2%}")
