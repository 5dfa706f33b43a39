"""From a phrase to a word's file, by way of a dataset, and of a checkpoint that holds all that the file needs."""

import hashlib
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import onnx
import torch
from torch import nn

from asr.errors import AuricleError
from asr.files import atomic
from asr.runtime import Device
from training.checkpoints import read_checkpoint, write_checkpoint
from training.data.wake_dataset import MANIFEST, Kind, WakeDataset, Wording
from training.devices import pick_device
from training.loop import Schedule, fit
from training.networks.weights import WAKE_WEIGHTS, load_weights
from training.networks.words import WakeNetworks
from training.synthesis.dataset import Synthesis, synthesise
from training.words.calibrate import calibrate
from training.words.task import Filters, WordTask, hear
from wakeword.phonetics.phrase import spoken_words
from wakeword.stages.verifier import load_verifier
from wakeword.words import shipped
from wakeword.words.card import Card
from wakeword.words.gate import gate_for
from wakeword.words.word import CARD_KEY, Word

SCENES = 240
_SCHEDULE = Schedule(1e-3, steps=100, weight_decay=0, reports=3)


class _Trained(nn.Module):
    def __init__(self, card: Card, graph: bytes) -> None:
        super().__init__()
        self.filters = Filters(card.filters)
        self.graph = nn.Buffer(torch.frombuffer(bytearray(graph), dtype=torch.uint8))

    def card(self, card: Card) -> Card:
        filters = self.filters.array()
        return replace(card, filters=filters, gate=gate_for(filters))


def train_word(text: str, data: Path | Synthesis, out: Path, device: Device) -> Card:
    """Train on a dataset's folder, or on one made for the purpose. Write `out`, and a checkpoint beside it."""
    place, checkpoint = pick_device(device), out.with_suffix(".pt")
    if checkpoint.exists() and "card" not in read_checkpoint(checkpoint).get("job", {}):
        raise AuricleError(f"{checkpoint}: another kind of training's checkpoint is in the way; name another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):  # Otherwise this would be found only after minutes of work.
        raise AuricleError(f"{out.parent}: cannot write there; name another --out")
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(data, Synthesis):
            synthesise(text, data, folder := Path(scratch) / "scenes")
        else:
            folder = data
        card = _train(text, folder, checkpoint, place)
    export_checkpoint(checkpoint, out)
    return card


def _train(text: str, folder: Path, checkpoint: Path, place: torch.device) -> Card:
    dataset = WakeDataset.load(folder)
    if "".join(spoken_words(text)) != "".join(spoken_words(dataset.wording.phrase.text)):
        raise AuricleError(f"{folder}: a dataset for {dataset.wording.phrase.text!r}, not {text!r}")
    training, held_out = ([scene for scene in dataset.scenes if scene.held_out == side] for side in (False, True))
    if not all(any(e.kind == Kind.TRIGGER for scene in side for e in scene.events) for side in (training, held_out)):
        raise AuricleError(f"{folder}: its training and held-out scenes both need triggers; raise --count")
    card = _starting_card(dataset.wording)
    if card.verification:
        load_verifier(card.verification.model)  # A download that fails should fail before the training, not after.

    networks = load_weights(WakeNetworks(), WAKE_WEIGHTS).to(place)
    trained = _Trained(card, shipped.LISTENER_GRAPH.read_bytes()).to(place)
    heard = (hear(networks.listener, folder, side, place) for side in (training, held_out))
    task = WordTask(trained.filters, networks.word, *heard)
    job = {"card": card.dumps(), "manifest": hashlib.sha256((folder / MANIFEST).read_bytes()).hexdigest()}
    fit(trained, task.loss, _SCHEDULE, checkpoint, job=job, validate=task.validate)
    card = calibrate(Word(trained.card(card), shipped.listener()), folder, held_out)
    write_checkpoint(checkpoint, read_checkpoint(checkpoint) | {"card": card.dumps()})
    return card


def export_checkpoint(checkpoint: Path, out: Path) -> None:
    """A checkpoint of unfinished training has not been calibrated, and keeps a typed word's scales."""
    saved = read_checkpoint(checkpoint)
    try:
        card = Card.loads(saved.get("card") or saved["job"]["card"])
        trained = _Trained(card, saved["weights"]["graph"].numpy().tobytes())
        trained.load_state_dict(saved["weights"])
        model = onnx.load_from_string(trained.graph.numpy().tobytes())
    except AuricleError:
        raise
    except Exception as error:  # torch's, protobuf's and the card's share no narrower base.
        raise AuricleError(f"{checkpoint}: not a checkpoint left by `wakeword train`") from error
    onnx.helper.set_model_props(model, {CARD_KEY: (card if "card" in saved else trained.card(card)).dumps()})
    with atomic(out) as path:
        path.write_bytes(model.SerializeToString())


def _starting_card(wording: Wording) -> Card:
    card = shipped.typed_card(wording.phrase, wording.verifier or shipped.ENGLISH_VERIFIER)
    if not (wording.verifier and card.verification):
        return replace(card, verification=None)
    return replace(
        card, verification=replace(card.verification, language=wording.language, spellings=wording.spellings)
    )
