"""A word's objective: widened labels, with only its filters free to move."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from asr.audio.files import AudioFile, read_start
from asr.audio.pcm import STEP_SAMPLES, Floats, Samples, to_samples
from asr.errors import AuricleError
from asr.progress import track
from training.data.augment import Dice
from training.data.wake_dataset import Scene, widened_labels
from training.networks.streaming import ConvGru
from training.networks.words import WordGru, hearing

_MAX_SCENE_S = 60
_BATCH_SCENES = 32
_DROPOUT = 0.3
# The typed filters were taught by real people, and the scenes are mostly not; this is the price of leaving them.
_ANCHOR = 0.015


class Heard(NamedTuple):
    """Each is (scenes, steps, ...)."""

    inputs: Tensor
    labels: Tensor
    weights: Tensor


def read_scene(folder: Path, scene: Scene) -> Samples:
    with AudioFile(folder / scene.path) as file:
        samples = read_start(file, _MAX_SCENE_S + 1)
    if len(samples) > to_samples(_MAX_SCENE_S):
        raise AuricleError(f"{file.name}: a scene may last at most {_MAX_SCENE_S} s")
    return np.pad(samples, (0, -len(samples) % STEP_SAMPLES))


@torch.no_grad()
def hear(listener: ConvGru, folder: Path, scenes: Sequence[Scene], device: torch.device) -> Heard:
    rows = []
    for start in track(range(0, len(scenes), _BATCH_SCENES), "Listening to the scenes"):
        batch = scenes[start : start + _BATCH_SCENES]
        audio = [torch.from_numpy(read_scene(folder, scene)) for scene in batch]
        features, logits, _ = listener(pad_sequence(audio, True).to(device), listener.initial_state(len(batch)))
        for scene, samples, row in zip(batch, audio, hearing(features, logits.log_softmax(2)).half(), strict=True):
            steps = len(samples) // STEP_SAMPLES
            rows.append(
                [row[:steps], *(torch.from_numpy(each).to(device) for each in widened_labels(scene.events, steps))]
            )
    return Heard(*(pad_sequence(list(column), batch_first=True) for column in zip(*rows, strict=True)))


class Filters(nn.Module):
    """A word's typed filters, and what training adds to them."""

    def __init__(self, typed: Floats) -> None:
        super().__init__()
        self.typed = nn.Buffer(torch.from_numpy(typed.copy()))
        self.learnt = nn.Parameter(torch.zeros_like(self.typed))

    def array(self) -> Floats:
        """Rounded as a word's file stores them."""
        return (self.typed + self.learnt).detach().half().float().cpu().numpy()


class WordTask:
    def __init__(self, filters: Filters, word: WordGru, training: Heard, validation: Heard) -> None:
        # In training mode, without which cuDNN gives no gradients.
        self._filters, self._word = filters, word.requires_grad_(False).train()
        self._training, self._validation = training, validation
        self._dice = Dice(0, training.labels.device)

    def loss(self, _progress: float) -> Tensor:
        rows, learnt = self._dice.index(len(self._training.labels), _BATCH_SCENES), self._filters.learnt
        # Dropout, with one mask for all of a scene's steps: it is far cheaper, and the GRU cannot average it away.
        kept = self._dice.chance(1 - _DROPOUT, len(rows), len(learnt))[..., None] / (1 - _DROPOUT)
        loss = self._loss(Heard(*(each[rows] for each in self._training)), kept * learnt)
        return loss + _ANCHOR * learnt.square().sum()

    def validate(self) -> str:
        return f"held-out loss {self._loss(self._validation, self._filters.learnt):.4f}"

    def logits(self, heard: Heard, learnt: Tensor) -> Tensor:
        filtered = heard.inputs.float() @ (self._filters.typed + learnt)
        return self._word(filtered, self._word.initial_state(len(filtered)))[0]

    def _loss(self, heard: Heard, learnt: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.logits(heard, learnt), heard.labels, heard.weights)
