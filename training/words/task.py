"""The word GRU's objective: widened labels, on the frozen listener's output."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from asr.audio.files import AudioFile, read_start
from asr.audio.pcm import STEP_SAMPLES, Samples, to_samples
from asr.errors import AuricleError
from asr.progress import track
from training.data.augment import Dice
from training.data.wake_dataset import Scene, widened_labels
from training.networks.streaming import ConvGru, WordGru

_MAX_SCENE_S = 60
_BATCH_SCENES = 48
_POSITIVE_WEIGHT = 2.0
_DROPOUT = 0.3


class Heard(NamedTuple):
    """Each is (scenes, steps, ...)."""

    features: Tensor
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
        features = listener(pad_sequence(audio, batch_first=True).to(device), listener.initial_state(len(batch)))[0]
        for scene, samples, row in zip(batch, audio, features.half(), strict=True):
            steps = len(samples) // STEP_SAMPLES
            rows.append(
                [row[:steps], *(torch.from_numpy(each).to(device) for each in widened_labels(scene.events, steps))]
            )
    return Heard(*(pad_sequence(list(column), batch_first=True) for column in zip(*rows, strict=True)))


class WordTask:
    def __init__(self, word: WordGru, training: Heard, validation: Heard) -> None:
        self._word, self._training, self._validation = word, training, validation
        self._dice = Dice(0, training.labels.device)

    def loss(self, _progress: float) -> Tensor:
        rows = self._dice.index(len(self._training.labels), _BATCH_SCENES)
        features, labels, weights = (each[rows] for each in self._training)
        # Dropout, with one mask for all of a scene's steps: it is far cheaper, and the GRU cannot average it away.
        kept = self._dice.chance(1 - _DROPOUT, len(rows), features.shape[2])[:, None] / (1 - _DROPOUT)
        return self._loss(Heard(features * kept, labels, weights))

    def validate(self) -> str:
        return f"held-out loss {self._loss(self._validation):.4f}"

    def _loss(self, heard: Heard) -> Tensor:
        logits = self._word(heard.features.float(), self._word.initial_state(len(heard.labels)))[0]
        boost = logits.new_tensor(_POSITIVE_WEIGHT)
        return functional.binary_cross_entropy_with_logits(logits, heard.labels, heard.weights, pos_weight=boost)
