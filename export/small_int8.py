"""Integer weights for the listener, whose time goes on fetching them: a quarter of the bytes fit the core's cache."""

import copy

import torch
from torch import nn

from export.quantised import Int8Linear

# The graph ships ready-made, so it must suit every CPU, and some clip sums of full 8-bit products.
_LARGEST = 63
_MIN_WEIGHTS = 20_000


def with_int8_linears(module: nn.Module) -> nn.Module:
    """A copy in which each large linear layer is an integer one."""
    module = copy.deepcopy(module)
    for name, child in list(module.named_modules()):
        if isinstance(child, nn.Linear) and child.weight.numel() >= _MIN_WEIGHTS:
            layer, scale = Int8Linear(child), child.weight.abs().amax(dim=1) / _LARGEST
            layer.int8.copy_((child.weight.T / scale).round().to(torch.int8))
            layer.int8_scale.copy_(scale)
            module.set_submodule(name, layer)
    return module
