"""A stand-in for `nn.GRU` that traces to ONNX's own GRU, at any length.

PyTorch's translation of a GRU whose length varies gives wrong shapes in some releases.
"""

import copy

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic_multi_out


class _Layer(nn.Module):
    def __init__(self, gru: nn.GRU, layer: int) -> None:
        super().__init__()

        def stacked(name: str) -> Tensor:
            """Both directions, their gates reordered from PyTorch's reset, update, new to ONNX's."""
            ways = (getattr(gru, f"{name}_l{layer}{way}") for way in ("", "_reverse")[: 1 + gru.bidirectional])
            return torch.stack([way.detach().unflatten(0, (3, -1))[[1, 0, 2]].flatten(0, 1) for way in ways])

        self.input_weights, self.memory_weights = nn.Buffer(stacked("weight_ih")), nn.Buffer(stacked("weight_hh"))
        self.biases = nn.Buffer(torch.cat([stacked("bias_ih"), stacked("bias_hh")], dim=1))

    def forward(self, inputs: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """(steps, batch, features) -> (steps, batch, directions * width), and (directions, batch, width)."""
        (steps, batch, _), (ways, _, width) = inputs.shape, self.memory_weights.shape
        states, memory = symbolic_multi_out(
            "GRU",
            (inputs, self.input_weights, self.memory_weights, self.biases, None, memory),
            {"hidden_size": width, "linear_before_reset": 1, "direction": "bidirectional" if ways == 2 else "forward"},
            dtypes=(inputs.dtype,) * 2,
            shapes=((steps, ways, batch, width), (ways, batch, width)),
        )
        return states.transpose(1, 2).flatten(2), memory


class _Gru(nn.Module):
    def __init__(self, gru: nn.GRU) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(gru, layer) for layer in range(gru.num_layers))

    def forward(self, inputs: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        states, memories = inputs.transpose(0, 1), []
        for index, layer in enumerate(self.layers):
            states, last = layer(states, None if memory is None else memory.chunk(len(self.layers))[index])
            memories.append(last)
        return states.transpose(0, 1), torch.cat(memories)


def with_onnx_grus(module: nn.Module) -> nn.Module:
    """A copy in which each batch-first GRU is the stand-in, or the module itself if it has none."""
    if not any(isinstance(each, nn.GRU) for each in module.modules()):
        return module
    module = copy.deepcopy(module)
    for name, child in list(module.named_modules()):
        if isinstance(child, nn.GRU):
            module.set_submodule(name, _Gru(child))
    return module
