"""Where PyTorch trains, and in what precision."""

import torch

from asr.errors import AuricleError
from asr.runtime import Device


def pick_device(device: Device) -> torch.device:
    if device == Device.CUDA and not torch.cuda.is_available():
        raise AuricleError("PyTorch finds no CUDA device: install its CUDA build and a driver, or use --device cpu")
    return torch.device("cuda" if device != Device.CPU and torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device, *, recurrent: bool = False) -> torch.autocast:
    """bfloat16 where the hardware multiplies it natively, which is about four times as fast.

    cuDNN may run recurrent layers in float16 instead, where small gradients vanish, so there they are left alone.
    """
    on_cuda = device.type == "cuda"
    native = not recurrent and torch.cuda.is_bf16_supported(False) if on_cuda else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
