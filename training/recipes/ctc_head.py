"""Train a CTC head on a frozen encoder: `python -m training.recipes.ctc_head --help`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from torch import Tensor

from asr.audio.pcm import to_samples
from asr.ctc.alphabet import to_letters
from asr.models.checkpoint import SHIPPED_HEADS
from asr.recognizer.padding import Padding
from asr.recognizer.sinks import load_model
from asr.runtime import ONE_THREAD, Device
from asr.search import Indices
from asr.terminal import run_script
from training.data.speech_set import SpeechSet
from training.data.streams import Streams
from training.data.utterances import Utterance, align, pieces, read_utterances
from training.devices import fast_precision, pick_device
from training.loop import Schedule, fit
from training.losses import ctc_loss, label_errors
from training.networks.ctc import CtcHead
from training.networks.weights import WAKE_WEIGHTS, load_weights, save_weights
from training.networks.whisper import Encoder, Whisper
from training.networks.words import WakeNetworks
from training.recipes.options import (
    CheckpointOption,
    DeviceOption,
    MinutesOption,
    RowsOption,
    SpeechArgument,
)

# From a wake word, which is heard in the worst conditions, to most of a window: (seconds, harshness).
_WINDOWS = ((1.4, 0.9), (2.6, 0.8), (5, 0.6), (7, 0.5), (7, 0.2), (10, 0.5), (10, 0.2), (17, 0.4), (17, 0.1), (24, 0.3))
_LONGEST_PIECE_S = 3
_SILENT_SHARE = 0.04
_PHONEME_LOSS_WEIGHT = 0.5

Batch = tuple[Tensor, list[Indices], list[Indices]]


class HeadTask:
    def __init__(
        self, encoder: Encoder, padding: Padding, head: CtcHead, utterances: Sequence[Utterance], streams: Streams
    ) -> None:
        self._encoder, self._padding, self._head, self._streams = encoder, padding, head, streams
        whole = [each for each in utterances if not each.held_out]
        short = list(pieces(whole, 6, streams.random))
        self._pools = {
            seconds: [
                each
                for each in (short if seconds < _LONGEST_PIECE_S else whole)
                if to_samples(seconds / 4) < each.length < to_samples(seconds)
            ]
            for seconds, _ in _WINDOWS
        }
        held_out = [each for each in utterances if each.held_out]
        self._validation = {"clean": self._batch(held_out, 17, 0), "noisy": self._batch(held_out, 17, 1)}

    def loss(self, _progress: float) -> Tensor:
        seconds, harshness = self._streams.random.choice([each for each in _WINDOWS if self._pools[each[0]]])
        states, letters, phonemes = self._batch(self._pools[seconds], seconds, harshness)
        with fast_precision(states.device):
            written, heard = self._head(states)
        return ctc_loss(written, letters) + _PHONEME_LOSS_WEIGHT * ctc_loss(heard, phonemes)

    def validate(self) -> str:
        report = []
        for name, (states, *targets) in self._validation.items():
            letters, phonemes = map(label_errors, self._head(states), targets)
            report.append(f"{name}: {letters:.1%} letter and {phonemes:.1%} phoneme errors")
        return f"held-out speakers, {'; '.join(report)}"

    @torch.no_grad()
    def _batch(self, pool: Sequence[Utterance], seconds: float, harshness: float) -> Batch:
        streams = self._streams
        count = max(round(streams.rows * 20 / (seconds + 2)), 2)
        clean, rows = streams.draw(pool, count, min(seconds / 6, 0.5), to_samples(seconds), margin_s=0)
        talkers, silent = clean.roll(1, 0), [streams.random.random() < _SILENT_SHARE for _ in rows]
        clean[torch.tensor(silent)] = 0
        said = [[] if hushed else [placed.clip for placed in row] for row, hushed in zip(rows, silent, strict=True)]
        # With nobody in front of them, talkers in the background would be the speech.
        talkers[torch.tensor([not row for row in said])] = 0
        with fast_precision(clean.device):
            states = self._encoder.encode(streams.acoustics(clean, talkers, harshness), self._padding).heard
        letters = [np.array(to_letters(" ".join(w for each in row for w in each.words)), np.int64) for row in said]
        phonemes = [np.concatenate([np.zeros(0, np.int64), *(each.phonemes for each in row)]) for row in said]
        return states.float(), letters, phonemes


def main(
    speech: SpeechArgument,
    model: Annotated[str, typer.Option(help="A size, hub name or folder.")] = "base.en",
    out: Annotated[Path | None, typer.Option(help="By default, the head that ships for this model.")] = None,
    checkpoint: CheckpointOption = Path("runs/ctc_head.pt"),
    minutes: MinutesOption = 60,
    rows: RowsOption = 4,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a CTC head on a checkpoint's frozen encoder.

    Example: python -m training.recipes.ctc_head data/speech --model base.en
    """
    torch.manual_seed(0)
    place, speech_set, runnable = pick_device(device), SpeechSet.open(speech), load_model(model, ONE_THREAD)
    streams, network = Streams(speech_set, place, rows=rows), Whisper.load(model)
    listener = load_weights(WakeNetworks(), WAKE_WEIGHTS).listener.to(place)
    utterances = list(align(listener, streams.speech, read_utterances(speech_set)))
    head = CtcHead(network.architecture.width).to(place)
    task = HeadTask(network.encoder.to(place), runnable.padding, head, utterances, streams)
    job = {"network": "ctc head", "encoder": runnable.digest, "speech": speech_set.digest(), "rows": rows}
    fit(head, task.loss, Schedule(2.5e-3, minutes=minutes), checkpoint, job=job, validate=task.validate)
    save_weights(head, out or SHIPPED_HEADS / f"{runnable.digest}.safetensors")


if __name__ == "__main__":
    run_script(main)
