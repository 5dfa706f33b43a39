"""The training loop that every recipe shares: schedule, progress, checkpoints and resuming."""

import logging
import pickle
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from asr.errors import AuricleError
from asr.files import atomic
from asr.runtime import Device

FORMAT_VERSION = 1
_WARM_UP = 0.03

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    """Train for `steps`, or for `minutes` where the time is what is fixed."""

    learning_rate: float
    steps: int | None = None
    minutes: float | None = None
    weight_decay: float = 0.05
    reports: int = 10

    def progress(self, step: int, elapsed_s: float) -> float:
        return max(step / self.steps if self.steps else 0, elapsed_s / 60 / self.minutes if self.minutes else 0)


def pick_device(device: Device) -> torch.device:
    if device == Device.CUDA and not torch.cuda.is_available():
        raise AuricleError("PyTorch finds no CUDA device: install its CUDA build and a driver, or use --device cpu")
    return torch.device("cuda" if device != Device.CPU and torch.cuda.is_available() else "cpu")


def fit(
    network: nn.Module,
    batch_loss: Callable[[float], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    *,
    job: Mapping[str, Any],
    validate: Callable[[], str],
) -> None:
    """Minimise `batch_loss(progress)`. `job` says what is being trained; a checkpoint of the same job is resumed."""
    optimisers = _optimisers(network, schedule)
    job = {**job, "schedule": vars(schedule)}
    step, elapsed_s = 0, 0.0
    if checkpoint.exists() and (saved := read_checkpoint(checkpoint)).get("job") == job:
        network.load_state_dict(saved["weights"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        step, elapsed_s = saved["step"], saved["elapsed_s"]
        log.info("Resuming %s at step %d.", checkpoint, step)

    while (progress := schedule.progress(step, elapsed_s)) < 1:
        report_at = min((int(progress * schedule.reports + 1e-9) + 1) / schedule.reports, 1)
        started_s, losses = time.monotonic() - elapsed_s, []
        network.train()
        while progress < report_at:
            for group in (group for optimiser in optimisers for group in optimiser.param_groups):
                group["lr"] = schedule.learning_rate * min(progress / _WARM_UP + 0.01, 1 - progress)
            network.zero_grad()
            loss = batch_loss(progress)
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for optimiser in optimisers:
                optimiser.step()
            losses.append(loss.detach())
            step, elapsed_s = step + 1, time.monotonic() - started_s
            progress = schedule.progress(step, elapsed_s)
        state = {
            "weights": network.state_dict(),
            "optimisers": [each.state_dict() for each in optimisers],
            "step": step,
        }
        write_checkpoint(checkpoint, {"job": job, "elapsed_s": elapsed_s, **state})
        with torch.no_grad():
            network.eval()
            log.info(
                "%3.0f%%  step %d  loss %.4f  %s",
                100 * report_at,
                step,
                torch.stack(losses).mean(),
                validate(),
            )
    network.eval()


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the large matrices, which gets much further than AdamW in the few steps that a CPU affords."""
    trained = [p for p in network.parameters() if p.requires_grad]
    embeddings = {module.weight for module in network.modules() if isinstance(module, nn.Embedding)}
    matrices = [p for p in trained if p.ndim == 2 and min(p.shape) >= 64 and p not in embeddings]
    others = [p for p in trained if p not in set(matrices)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True)
    if not matrices:
        return [adam]
    return [
        adam,
        torch.optim.Muon(matrices, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"),
    ]


def fast_precision(device: torch.device, *, recurrent: bool = False) -> torch.autocast:
    """bfloat16 where the hardware multiplies it natively, which is about four times as fast.

    cuDNN may run recurrent layers in float16 instead, where small gradients vanish, so there they are left alone.
    """
    on_cuda = device.type == "cuda"
    native = not recurrent and torch.cuda.is_bf16_supported(False) if on_cuda else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def write_checkpoint(path: Path, contents: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        torch.save({**contents, "format_version": FORMAT_VERSION}, scratch)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Tensors and plain values only: a checkpoint can never run code."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        version = saved["format_version"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError) as error:
        raise AuricleError(f"{path}: not an Auricle checkpoint, or a damaged one") from error
    if version > FORMAT_VERSION:
        raise AuricleError(f"{path}: made by a later release; upgrade auricle")
    return saved
