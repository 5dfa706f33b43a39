"""Train the network that tells speech from everything else: `python -m training.recipes.segmenter --help`."""

from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import Tensor
from torch.nn import functional

from asr.audio.pcm import STEP_SAMPLES
from asr.runtime import Device
from asr.segmenter.voice import LOOK_AHEAD_STEPS, VOICE_GRAPH
from asr.terminal import run_script
from export.streaming import export_segmenter
from training.data.speech_set import Clip, SpeechSet
from training.data.streams import STREAM_SAMPLES, Streams
from training.devices import pick_device
from training.loop import Schedule, fit
from training.networks.streaming import SEGMENTER, ConvGru
from training.networks.weights import SHIPPED, round_weights, save_weights
from training.piecewise import Piecewise
from training.recipes.options import (
    CheckpointOption,
    DeviceOption,
    MinutesOption,
    RowsOption,
    SpeechArgument,
    UsesOption,
)

# Clips are packed at one peak level, so in a recording with a low floor, loudness alone marks the speech.
_SPEECH_DB = -43
_CLEAN_FLOOR_DB = -54
_MEAN_PAUSE_S = 1.5
_SPEECH_WEIGHT = 1.5
_VALIDATION_ROWS = 48
_WEIGHTS = SHIPPED / "segmenter.safetensors"


class SegmenterTask:
    def __init__(self, network: ConvGru, speech_set: SpeechSet, streams: Streams) -> None:
        self._network, self._streams = network, streams
        clean = [clip for clip in speech_set.clips if clip.text and self._has_low_floor(clip)]
        self._training = [clip for clip in clean if not clip.held_out]
        self._validation = self._scenes([clip for clip in clean if clip.held_out], _VALIDATION_ROWS)
        self._batches = streams.replay(self._fresh_examples)
        self._forward = Piecewise(network, streams.dice)

    def loss(self, _progress: float) -> Tensor:
        log_mel, labels = map(torch.stack, zip(*next(self._batches), strict=True))
        logits = self._forward(log_mel.float())[1][:, LOOK_AHEAD_STEPS:, 0]
        return functional.binary_cross_entropy_with_logits(logits, labels, pos_weight=labels.new_tensor(_SPEECH_WEIGHT))

    def validate(self) -> str:
        audio, labels = self._validation
        logits = self._network(audio, self._network.initial_state(len(audio)))[1][:, LOOK_AHEAD_STEPS:, 0]
        passed = (logits > 0).float()
        missed, let_through = 1 - passed[labels == 1].mean(), passed[labels == 0].mean()
        return f"on held-out speakers: {missed:.1%} of speech missed, {let_through:.1%} of the rest passed"

    def _fresh_examples(self, rows: int) -> list[tuple[Tensor, Tensor]]:
        audio, labels = self._scenes(self._training, rows)
        log_mel = self._network.frames(audio, self._network.initial_state(len(audio))[0])[0]
        return list(zip(log_mel.half(), labels, strict=True))

    def _scenes(self, clips: list[Clip], rows: int) -> tuple[Tensor, Tensor]:
        streams = self._streams
        clean = streams.draw(clips, rows, _MEAN_PAUSE_S)[0]
        # Some rows keep only scraps as short as one word, and some nothing at all.
        scraps = (streams.dice.curve(-40, 20, rows, 30, STREAM_SAMPLES)).clamp(0, 1)
        clean = clean * torch.where(streams.dice.chance(0.25, rows), scraps, 1) * streams.dice.chance(0.75, rows)
        loud = (_step_db(clean) > _SPEECH_DB).float()
        # Clicks shorter than three steps go; then stops and gaps shorter than five are bridged.
        labels = -_widen(-_widen(_widen(-_widen(-loud, 3), 3), 5), 5)
        return streams.acoustics(clean), labels[:, :-LOOK_AHEAD_STEPS]

    def _has_low_floor(self, clip: Clip) -> bool:
        return bool(_step_db(self._streams.samples(clip)[None] / 32768).quantile(0.1) < _CLEAN_FLOOR_DB)


def _step_db(audio: Tensor) -> Tensor:
    return 10 * (audio.unfold(1, STEP_SAMPLES, STEP_SAMPLES).var(dim=2) + 1e-12).log10()


def _widen(marks: Tensor, steps: int) -> Tensor:
    return functional.max_pool1d(marks, steps, stride=1, padding=steps // 2)


def main(
    speech: SpeechArgument,
    out: Annotated[Path, typer.Option(help="By default, the weights that ship.", show_default=False)] = _WEIGHTS,
    graph: Annotated[Path, typer.Option(help="By default, the graph that ships.", show_default=False)] = VOICE_GRAPH,
    checkpoint: CheckpointOption = Path("runs/segmenter.pt"),
    minutes: MinutesOption = 6,
    rows: RowsOption = 8,
    uses: UsesOption = 5,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train the segmenter, and export it.

    Example: python -m training.recipes.segmenter data/speech
    """
    torch.manual_seed(0)
    place, speech_set = pick_device(device), SpeechSet.open(speech)
    network = ConvGru(SEGMENTER).to(place)
    task = SegmenterTask(network, speech_set, Streams(speech_set, place, rows=rows, uses=uses))
    job = {"network": "segmenter", "speech": speech_set.digest(), "batches": (rows, uses)}
    fit(network, task.loss, Schedule(5e-3, minutes=minutes), checkpoint, job=job, validate=task.validate)
    save_weights(network, out)
    export_segmenter(round_weights(network), graph)


if __name__ == "__main__":
    run_script(main)
