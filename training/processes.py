"""Training in several processes, on one machine or many, as `torchrun` starts them."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import distributed

Value = TypeVar("Value")


def rank() -> int:
    return int(os.environ["RANK"]) if distributed.is_torchelastic_launched() else 0


def count() -> int:
    return int(os.environ["WORLD_SIZE"]) if distributed.is_torchelastic_launched() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes, if `torchrun` started this one. On CUDA each takes a card of its own."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def from_first(work: Callable[[], Value]) -> Value:
    """Do the work in the first process alone, and give every process its result."""
    result: list[Any] = [work() if rank() == 0 else None]
    if distributed.is_initialized():
        distributed.broadcast_object_list(result)
    return result[0]
