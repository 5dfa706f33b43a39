"""Train the listener and the word GRU on real speech: `python -m training.recipes.listener --help`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn import functional

from asr.audio.pcm import STEP_SAMPLES
from asr.runtime import Device
from asr.terminal import run_script
from training.data.augment import mask, stretch
from training.data.phrases import Said, Trials, draw_trials
from training.data.speech_set import SpeechSet
from training.data.streams import STREAM_SAMPLES, Streams
from training.data.utterances import Utterance, align, pieces, read_utterances
from training.devices import fast_precision, pick_device
from training.loop import Schedule, fit
from training.losses import ctc_loss, label_errors
from training.networks.spectrogram import HOP_SAMPLES
from training.networks.weights import WAKE_WEIGHTS, load_weights, save_weights
from training.networks.words import WakeNetworks, hearing
from training.piecewise import PIECE_STEPS, Piecewise
from training.recipes.options import (
    CheckpointOption,
    DeviceOption,
    MinutesOption,
    RowsOption,
    SpeechArgument,
    UsesOption,
)

_MEAN_PAUSE_S = 0.4
# People say a wake word more slowly than they read a book, so slow tempos outnumber fast ones.
_DURATION_FACTORS = (0.9, 1, 1, 1, 1.1, 1.25, 1.4)
# Progress, and the share of the full harshness by then. CTC finds its alignments several times sooner in clean speech.
_CURRICULUM = (0.04, 0.35), (0.0, 1.0)
_WINDOWS_PER_ROW = 8
_WORD_LOSS_WEIGHT = 0.3
_VALIDATION_ROWS = 64


class ListenerTask:
    """Phoneme CTC, and once the speech is aligned, widened labels for phrases drawn from it."""

    def __init__(
        self, networks: WakeNetworks, utterances: Sequence[Utterance], streams: Streams, harshness: float
    ) -> None:
        self._networks, self._streams = networks, streams
        self._aligned = any(each.onsets.any() for each in utterances)
        self._training = [each for each in utterances if not each.held_out]
        if self._aligned:
            self._training += list(pieces(self._training, 2, streams.random))
        clean, rows = streams.draw([each for each in utterances if each.held_out], _VALIDATION_ROWS, _MEAN_PAUSE_S)
        self._validation = {"clean": clean, "noisy": streams.acoustics(clean)}, [Said.of(row) for row in rows]
        self._full_harshness = self._harshness = harshness
        self._batches = streams.replay(self._fresh_examples)
        self._forward = Piecewise(networks.listener, streams.dice)
        self._memories = networks.word.initial_state(1)
        self._random = np.random.default_rng(streams.random.getrandbits(32))

    def loss(self, progress: float) -> Tensor:
        self._harshness = self._full_harshness * (1 if self._aligned else float(np.interp(progress, *_CURRICULUM)))
        spectrograms, said = zip(*next(self._batches), strict=True)
        usual_steps, factor = STREAM_SAMPLES // STEP_SAMPLES, self._streams.random.choice(_DURATION_FACTORS)
        steps = round(usual_steps * factor / PIECE_STEPS) * PIECE_STEPS
        log_mel = stretch(torch.stack(spectrograms).float(), steps * STEP_SAMPLES // HOP_SAMPLES)
        features, logits = self._forward(mask(log_mel, self._streams.dice, self._harshness))
        log_probs = logits.log_softmax(dim=2)
        loss = ctc_loss(log_probs, [each.phonemes for each in said])
        if not self._aligned:
            return loss
        trials = draw_trials(said, steps / usual_steps, steps, _WINDOWS_PER_ROW * len(said), self._random)
        logits = self._try(hearing(features, log_probs), trials)
        labels, weights = logits.new_tensor(trials.labels), logits.new_tensor(trials.weights)
        word_loss = functional.binary_cross_entropy_with_logits(
            logits, labels.expand_as(logits), weights, None, None, "sum"
        )
        return loss + _WORD_LOSS_WEIGHT * word_loss / (len(logits) * labels.sum())

    def validate(self) -> str:
        conditions, said = self._validation
        listener, report = self._networks.listener, []
        for name, audio in conditions.items():
            features, logits, _ = listener(audio, listener.initial_state(len(audio)))
            report.append(f"{name}: {label_errors(logits, [each.phonemes for each in said]):.1%} phoneme errors")
            if self._aligned:
                trials = draw_trials(said, 1, logits.shape[1], 32 * len(said), np.random.default_rng(0))
                peaks = self._try(hearing(features, logits.log_softmax(dim=2)), trials).amax(dim=2)
                report[-1] += f", {(peaks[:, 0] <= peaks[:, -1].quantile(0.99)).float().mean():.1%} of phrases missed"
        return f"held-out speakers, {'; '.join(report)}"

    def _try(self, heard: Tensor, trials: Trials) -> Tensor:
        """The logits of (windows, phrases, steps). The GRU starts from earlier trials' memories, as in a stream."""
        rows, steps, slots = (torch.from_numpy(each).to(heard.device) for each in trials[:3])
        with fast_precision(heard.device):
            filters = self._networks.phrases(slots.flatten(0, 1)).unflatten(0, slots.shape[:2])
        filtered = torch.einsum("wsh,wphf->wpsf", heard[rows, steps], filters.float()).flatten(0, 1)
        memories = self._memories[:, self._streams.dice.index(self._memories.shape[1], len(filtered))]
        with fast_precision(heard.device, recurrent=True):
            logits, memories = self._networks.word(filtered, memories)
        self._memories = functional.pad(memories.detach().float(), (0, 0, 0, len(slots) // 4))
        return logits.float().unflatten(0, slots.shape[:2])

    def _fresh_examples(self, rows: int) -> list[tuple[Tensor, Said]]:
        clean, contents = self._streams.draw(self._training, rows, _MEAN_PAUSE_S)
        heard, listener = self._streams.acoustics(clean, clean.roll(1, 0), self._harshness), self._networks.listener
        log_mel = listener.frames(heard, listener.initial_state(len(heard))[0])[0]
        return list(zip(log_mel.half(), map(Said.of, contents), strict=True))


def main(
    speech: SpeechArgument,
    out: Annotated[Path, typer.Option(help="By default, the weights that ship.", show_default=False)] = WAKE_WEIGHTS,
    start_from: Annotated[
        Path | None, typer.Option(help="Earlier weights. They align the speech, without which no word GRU is trained.")
    ] = None,
    checkpoint: CheckpointOption = Path("runs/listener.pt"),
    minutes: MinutesOption = 60,
    rows: RowsOption = 8,
    uses: UsesOption = 3,
    harshness: Annotated[float, typer.Option(help="The share of streams with rooms and noise, up to 1.")] = 0.75,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train the listener, and with --start-from the word GRU too.

    Example: python -m training.recipes.listener data/speech --out runs/first.safetensors
    """
    torch.manual_seed(0)
    place, speech_set, networks = pick_device(device), SpeechSet.open(speech), WakeNetworks()
    streams, utterances = Streams(speech_set, place, rows=rows, uses=uses), read_utterances(speech_set)
    if start_from:
        utterances = list(align(load_weights(networks, start_from).to(place).listener, streams.speech, utterances))
    task = ListenerTask(networks.to(place), utterances, streams, harshness)
    start = hashlib.sha256(start_from.read_bytes()).hexdigest() if start_from else None
    job = {"network": "listener", "start": start, "speech": speech_set.digest(), "batches": (rows, uses, harshness)}
    fit(networks, task.loss, Schedule(2.5e-3, minutes=minutes, reports=20), checkpoint, job=job, validate=task.validate)
    save_weights(networks, out)


if __name__ == "__main__":
    run_script(main)
