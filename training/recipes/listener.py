"""Train the listener with phoneme CTC on real speech: `python -m training.recipes.listener --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from asr.audio.pcm import STEP_SAMPLES
from asr.runtime import Device
from asr.terminal import run_script
from training.data.augment import mask, stretch
from training.data.speech_set import Clip, SpeechSet
from training.data.streams import STREAM_SAMPLES, Streams
from training.loop import Schedule, fit, pick_device
from training.networks.spectrogram import HOP_SAMPLES
from training.networks.streaming import LISTENER, ConvGru
from training.networks.weights import SHIPPED, save_weights
from training.piecewise import PIECE_STEPS, Piecewise
from wakeword.phonetics.dictionary import dictionary, split_words
from wakeword.phonetics.phonemes import BLANK, to_classes

_MEAN_PAUSE_S = 0.4
# People say a wake word more slowly than they read a book, so slow tempos outnumber fast ones.
_DURATION_FACTORS = (0.9, 1, 1, 1, 1.1, 1.25, 1.4)
# Progress, and the harshness by then. CTC finds its alignments several times sooner in clean speech.
_HARSHNESS = (0.04, 0.35), (0.0, 0.75)
_VALIDATION_ROWS = 24


class ListenerTask:
    def __init__(self, network: ConvGru, speech_set: SpeechSet, streams: Streams, rows: int, uses: int) -> None:
        self._network, self._streams = network, streams
        self._phonemes = {clip: said for clip in speech_set.clips if (said := _phonemes_of(clip.text))}
        self._training = [clip for clip in self._phonemes if not clip.held_out]
        clean, contents = streams.draw(
            [clip for clip in self._phonemes if clip.held_out], _VALIDATION_ROWS, _MEAN_PAUSE_S
        )
        self._validation = {"clean": clean, "noisy": streams.acoustics(clean)}, self._targets(contents)
        self._harshness, self._fresh_rows = 0.0, max(rows // 2, 2)
        self._batches = streams.replay(self._fresh_examples, rows, uses)
        self._forward = Piecewise(network, streams.dice)

    def loss(self, progress: float) -> Tensor:
        self._harshness = float(np.interp(progress, *_HARSHNESS))
        spectrograms, targets = zip(*next(self._batches), strict=True)
        log_mel = torch.stack(spectrograms).float()
        pieces = round(STREAM_SAMPLES / STEP_SAMPLES / PIECE_STEPS * self._streams.random.choice(_DURATION_FACTORS))
        log_mel = mask(stretch(log_mel, pieces * PIECE_STEPS * STEP_SAMPLES // HOP_SAMPLES), self._streams.dice)
        log_probs = self._forward(log_mel).log_softmax(dim=2)

        labels = torch.tensor([phoneme for row in targets for phoneme in row], device=log_mel.device)
        steps, lengths = (
            torch.full((len(targets),), log_probs.shape[1]),
            torch.tensor([len(row) for row in targets]),
        )
        loss = functional.ctc_loss(log_probs.transpose(0, 1), labels, steps, lengths, BLANK, "sum", zero_infinity=True)
        return loss / len(labels)

    def _fresh_examples(self) -> list[tuple[Tensor, list[int]]]:
        clean, contents = self._streams.draw(self._training, self._fresh_rows, _MEAN_PAUSE_S)
        heard = self._streams.acoustics(clean, clean.roll(1, 0), self._harshness)
        log_mel = self._network.frames(heard, self._network.initial_state(len(heard))[0])[0]
        return list(zip(log_mel.half(), self._targets(contents), strict=True))

    def validate(self) -> str:
        conditions, targets = self._validation
        report = []
        for name, audio in conditions.items():
            best = self._network(audio, self._network.initial_state(len(audio)))[1].argmax(dim=2).cpu()
            said = [[phoneme for phoneme in row.unique_consecutive().tolist() if phoneme != BLANK] for row in best]
            errors = sum(map(Levenshtein.distance, said, targets))
            report.append(f"{name} {errors / sum(map(len, targets)):.1%}")
        return f"phoneme errors on held-out speakers: {', '.join(report)}"

    def _targets(self, contents: list[list[Clip]]) -> list[list[int]]:
        return [[phoneme for clip in row for phoneme in self._phonemes[clip]] for row in contents]


def _phonemes_of(text: str) -> list[int]:
    """Nothing unless the dictionary has every word."""
    if not text or not all(word in dictionary() for word in split_words(text)):
        return []
    return to_classes(phoneme for word in split_words(text) for phoneme in dictionary()[word][0])


def main(
    speech: Annotated[Path, typer.Argument(help="A folder made by training.recipes.prepare_speech.")],
    out: Path = SHIPPED / "listener.safetensors",
    checkpoint: Path = Path("runs/listener.pt"),
    minutes: float = 60,
    rows: Annotated[int, typer.Option(help="Streams of 20 s in a batch.")] = 8,
    uses: Annotated[int, typer.Option(help="How often each stream is learnt from; 1 suits a GPU.")] = 3,
    device: Device = Device.AUTO,
) -> None:
    torch.manual_seed(0)
    place, speech_set = pick_device(device), SpeechSet.open(speech)
    network = ConvGru(LISTENER).to(place)
    task = ListenerTask(network, speech_set, Streams(speech_set, place, seed=0), rows, uses)
    schedule = Schedule(2.5e-3, minutes=minutes, reports=20)
    fit(network, task.loss, schedule, checkpoint, job={"network": "listener"}, validate=task.validate)
    save_weights(network, out)


if __name__ == "__main__":
    run_script(main)
