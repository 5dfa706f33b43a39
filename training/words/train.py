"""From a dataset to a word's file, by way of a checkpoint that holds all that the file needs."""

import hashlib
import string
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import nn

from asr.errors import AuricleError
from asr.files import atomic
from asr.runtime import Device
from export.streaming import export_word, weights_digest
from training.data.wake_dataset import MANIFEST, Kind, WakeDataset
from training.loop import Schedule, fit, pick_device, read_checkpoint, write_checkpoint
from training.networks.streaming import LISTENER, ConvGru, WordGru
from training.networks.weights import SHIPPED, load_weights, round_weights
from training.words.calibrate import DEFAULT_THRESHOLD, calibrate
from training.words.task import WordTask, hear
from wakeword.phonetics.phrase import Phrase
from wakeword.verifier import load_verifier
from wakeword.word import TrainedWord, WordCard

_VERIFIER = "tiny.en"
_GATE = -3.0
# Longer training makes the GRU surer of the synthetic voices, and so deafer to real ones.
_STEPS_PER_SCENE, _MIN_STEPS, _MAX_STEPS = 0.3, 200, 400


class _Networks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.listener = ConvGru(LISTENER).requires_grad_(False)
        self.word = WordGru()

    def card(self, phrase: Phrase, threshold: float) -> WordCard:
        spellings = dict.fromkeys([string.capwords(phrase.text), phrase.text.capitalize(), phrase.text])
        return WordCard(phrase, weights_digest(self.listener), _VERIFIER, tuple(spellings), _GATE, threshold)


def train_word(phrase: Phrase, folder: Path, out: Path, device: Device) -> str:
    """Write `out`, and a checkpoint beside it; return what to expect of the word."""
    dataset, place, checkpoint = WakeDataset.load(folder), pick_device(device), out.with_suffix(".pt")
    if dataset.phrase.words != phrase.words:
        raise AuricleError(f"{folder}: a dataset for {dataset.phrase.text!r}, not {phrase.text!r}")
    training, held_out = ([scene for scene in dataset.scenes if scene.held_out == side] for side in (False, True))
    if not all(any(e.kind == Kind.TRIGGER for scene in side for e in scene.events) for side in (training, held_out)):
        raise AuricleError(f"{folder}: its training and held-out scenes both need triggers; raise --count")
    load_verifier(_VERIFIER)  # A download that fails should fail before the training, not after it.

    torch.manual_seed(0)
    networks = _Networks()
    load_weights(networks.listener, SHIPPED / "listener.safetensors")
    job = {
        "phrase": asdict(dataset.phrase),
        "manifest": hashlib.sha256((folder / MANIFEST).read_bytes()).hexdigest(),
        "listener": weights_digest(networks.listener),
    }
    networks.to(place)
    task = WordTask(networks.word, *(hear(networks.listener, folder, side, place) for side in (training, held_out)))
    steps = min(max(round(_STEPS_PER_SCENE * len(training)), _MIN_STEPS), _MAX_STEPS)
    fit(
        networks,
        task.loss,
        Schedule(5e-3, steps, weight_decay=0.5, reports=5),
        checkpoint,
        job=job,
        validate=task.validate,
    )

    round_weights(networks)
    with_card, card = (
        export_word(networks.listener, networks.word),
        networks.card(dataset.phrase, DEFAULT_THRESHOLD),
    )
    calibration = calibrate(TrainedWord(with_card(card)), folder, held_out)
    write_checkpoint(checkpoint, read_checkpoint(checkpoint) | {"threshold": calibration.threshold})
    with atomic(out) as path:
        path.write_bytes(with_card(replace(card, threshold=calibration.threshold)))
    return f"{out}: {calibration}"


def export_checkpoint(checkpoint: Path, out: Path) -> None:
    """A checkpoint of unfinished training has not been calibrated, and gets the default threshold."""
    saved, networks = read_checkpoint(checkpoint), _Networks()
    try:
        networks.load_state_dict(saved["weights"])
        phrase = Phrase.restore(**saved["job"]["phrase"])
    except (LookupError, TypeError, RuntimeError) as error:
        raise AuricleError(f"{checkpoint}: not a checkpoint left by `wakeword train`") from error
    card = round_weights(networks).card(phrase, saved.get("threshold", DEFAULT_THRESHOLD))
    with atomic(out) as path:
        path.write_bytes(export_word(networks.listener, networks.word)(card))
