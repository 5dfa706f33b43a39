"""The PyTorch weights that ship, for further training. They are half precision, as in the shipped graphs."""

from pathlib import Path
from typing import TypeVar

from safetensors.torch import load_file, save
from torch import nn

from asr.files import atomic

SHIPPED = Path(__file__).parents[1] / "weights"
WAKE_WEIGHTS = SHIPPED / "wake.safetensors"

Network = TypeVar("Network", bound=nn.Module)


def round_weights(network: Network) -> Network:
    """Round in place to what half precision can hold, so that storing the network changes nothing."""
    for weight in network.parameters():
        weight.data.copy_(weight.half())
    return network.cpu().eval()


def save_weights(network: nn.Module, path: Path) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(save({name: weight.half().cpu() for name, weight in network.state_dict().items()}))


def load_weights(network: Network, path: Path) -> Network:
    network.load_state_dict(load_file(path))
    return network.eval()
