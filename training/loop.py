"""The training loop that every recipe shares: schedule, progress, checkpoints and resuming."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from asr.errors import AuricleError
from asr.progress import progress as progress_bar
from training import processes
from training.checkpoints import read_checkpoint, write_checkpoint

_WARM_UP = 0.03
_MAX_UNSAVED_S = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    """Train for `steps`, or for `minutes` where the time is what is fixed."""

    learning_rate: float
    steps: int | None = None
    minutes: float | None = None
    weight_decay: float = 0.05
    reports: int = 10
    muon: bool = True  # On a CPU its cost for each step outweighs its gain once matrices are large.

    def progress(self, step: int, elapsed_s: float) -> float:
        return max(step / self.steps if self.steps else 0, elapsed_s / 60 / self.minutes if self.minutes else 0)


def fit(
    network: nn.Module,
    batch_loss: Callable[[float], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    *,
    job: Mapping[str, Any],
    validate: Callable[[], str],
) -> None:
    """Minimise `batch_loss(progress)`. `job` says what is trained on what; a checkpoint of the same job is resumed.

    Among several processes, the first alone keeps the clock and the checkpoint, and validates.
    """
    run = _Run(network, schedule, checkpoint, {**job, "schedule": vars(schedule)})
    losses, reported = [], int(run.progress * schedule.reports + 1e-9)
    with progress_bar("Training", 1) as show:
        while run.progress < 1:
            losses.append(run.take_step(batch_loss))
            if processes.rank():
                continue
            show(run.progress)
            due = min(int(run.progress * schedule.reports + 1e-9), schedule.reports)
            if due > reported or run.unsaved_s > _MAX_UNSAVED_S:
                loss = torch.stack(losses).mean()
                if not loss.isfinite():
                    raise AuricleError(f"training diverged by step {run.step}: lower the learning rate")
                run.save()
                network.eval()
                with torch.no_grad():
                    log.info("%3.0f%%  step %d  loss %.4f  %s", 100 * min(run.progress, 1), run.step, loss, validate())
                losses, reported = [], due
    network.eval()


class _Run:
    """All that a checkpoint holds, taken up from one if it is of the same job."""

    def __init__(self, network: nn.Module, schedule: Schedule, checkpoint: Path, job: Mapping[str, Any]) -> None:
        self._network, self._schedule, self._checkpoint, self._job = network, schedule, checkpoint, job
        self._optimisers = _optimisers(network, schedule)
        self.step, self._elapsed_s, self.unsaved_s = 0, 0.0, 0.0
        saved = processes.from_first(lambda: read_checkpoint(checkpoint) if checkpoint.exists() else {})
        if saved.get("job") == job:
            network.load_state_dict(saved["weights"])
            for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
            self.step, self._elapsed_s = saved["step"], saved["elapsed_s"]
            log.info("Resuming %s at step %d.", checkpoint, self.step)
        elif saved:
            log.info("%s has other data or settings, so training starts afresh and will replace it.", checkpoint)

    @property
    def progress(self) -> float:
        return self._schedule.progress(self.step, self._elapsed_s)

    def take_step(self, batch_loss: Callable[[float], Tensor]) -> Tensor:
        started_s, progress = time.monotonic(), self.progress
        for group in (group for optimiser in self._optimisers for group in optimiser.param_groups):
            group["lr"] = self._schedule.learning_rate * min(progress / _WARM_UP + 0.01, 1 - progress)
        self._network.train().zero_grad()
        loss = batch_loss(progress)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        for optimiser in self._optimisers:
            optimiser.step()
        took_s = processes.from_first(lambda: time.monotonic() - started_s)
        self.step, self._elapsed_s, self.unsaved_s = self.step + 1, self._elapsed_s + took_s, self.unsaved_s + took_s
        return loss.detach()

    def save(self) -> None:
        state = {"weights": self._network.state_dict(), "optimisers": [each.state_dict() for each in self._optimisers]}
        write_checkpoint(self._checkpoint, {"job": self._job, "step": self.step, "elapsed_s": self._elapsed_s, **state})
        self.unsaved_s = 0.0


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the large matrices, which gets much further than AdamW in the few steps that a CPU affords."""
    trained = [p for p in network.parameters() if p.requires_grad]
    embeddings = {module.weight for module in network.modules() if isinstance(module, nn.Embedding)}
    matrices = [p for p in trained if schedule.muon and p.ndim == 2 and min(p.shape) >= 64 and p not in embeddings]
    others = [p for p in trained if p not in set(matrices)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True)
    if not matrices:
        return [adam]
    return [adam, torch.optim.Muon(matrices, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw")]
