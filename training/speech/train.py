"""One training run, from a manifest to a checkpoint."""

import logging
import random
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from asr.audio.pcm import SAMPLE_RATE
from asr.corpora import Recording
from asr.files import require_unused
from asr.models.architecture import Architecture
from asr.models.checkpoint import Checkpoint, locate
from asr.recognizer.languages import Models
from asr.recognizer.options import Options
from asr.recognizer.padding import Padding
from asr.recognizer.tokens import Tokens
from asr.runtime import ONE_THREAD, Device
from training import processes
from training.data.speech_set import SpeechSet
from training.devices import pick_device
from training.loop import Schedule, fit
from training.speech import corpus
from training.speech.batches import Batches
from training.speech.labels import Labels
from training.speech.model import SpeechModel
from training.speech.objective import Objective
from training.speech.run_folder import CHECKPOINT, RUN_FOLDER, prepare
from training.speech.settings import Settings

NETWORK = "recognizer"

log = logging.getLogger(__name__)


def train(settings: Settings, out: Path, device: Device = Device.AUTO) -> list[Recording] | None:
    """Train, or resume, into `out / CHECKPOINT`. The first process, and no other, returns the held-out recordings."""
    place, (training, held_out) = pick_device(device), corpus.split(settings)
    if not (out / RUN_FOLDER).is_dir():
        require_unused(out)
    source = str(locate(settings.model))
    models = Models(settings.model, ONE_THREAD)
    models.check(Options(settings.language))
    start = models.get(english=True)
    data = prepare(settings, training, held_out, out / RUN_FOLDER)
    speech, validation = SpeechSet.open(data / corpus.TRAINING), SpeechSet.open(data / corpus.VALIDATION)
    padding = Padding(sinks=()) if settings.from_scratch else start.padding
    prompt = start.tokens.prompt(settings.language)

    with processes.joined(place):
        if processes.rank():
            logging.disable(logging.INFO)
        torch.manual_seed(settings.seed)
        model = _starting_model(settings, start.tokens, prompt, [speech, validation]).to(place)
        objective = Objective(model, padding, prompt, start.tokens.end, settings.habits.ctc_weight)
        job = {
            "network": NETWORK,
            "model": source,
            "digest": start.digest,
            "from_scratch": settings.from_scratch,
            "architecture": asdict(model.whisper.architecture),
            "sinks": padding.sinks,
        }
        minutes = sum(clip.length for clip in speech.clips) / SAMPLE_RATE / 60
        log.info("Training on %d clips (%.1f min); %d are held out.", len(speech.clips), minutes, len(validation.clips))
        batches = Batches(speech, start.tokens, place), Batches(validation, start.tokens, place)
        _fit(objective, *batches, settings, out / CHECKPOINT, job)
        return None if processes.rank() else held_out


def _starting_model(settings: Settings, tokens: Tokens, prompt: list[int], sets: Sequence[SpeechSet]) -> SpeechModel:
    if not settings.from_scratch:
        return SpeechModel.pretrained(settings.model)
    used = {token for each in sets for clip in each.clips for token in Labels.of(clip.text, tokens).tokens}
    architecture = Architecture(settings.width, settings.layers, decoder_layers=2 * max(settings.layers // 4, 1))
    vocabulary = Checkpoint.open(settings.model).settings("config.json")["vocab_size"]
    return SpeechModel.random(architecture, [*used, *prompt, tokens.end], vocabulary)


def _fit(
    objective: Objective, batches: Batches, held_out: Batches, settings: Settings, checkpoint: Path, job: dict[str, Any]
) -> None:
    """Each step's batch and dice follow from its number, so a resumed run ends with the very same weights."""
    habits, dice = settings.habits, random.Random(settings.seed)
    epochs = range(settings.epochs or habits.epochs)
    plan = [batch for _ in epochs for batch in batches.plan(settings.batch_seconds, habits.longest_joined_s, dice)]
    checks = held_out.plan(settings.batch_seconds, 0, dice)
    steps = -(-len(plan) // processes.count())
    shared = nn.parallel.DistributedDataParallel(objective) if processes.count() > 1 else objective

    def loss(progress: float) -> Tensor:
        number = round(progress * steps) * processes.count() + processes.rank()
        dice = random.Random(f"{settings.seed} {number}")
        return shared(batches.augmented(plan[number % len(plan)], dice), dice.getrandbits(32))

    schedule = Schedule(settings.learning_rate or habits.learning_rate, steps, muon=settings.from_scratch)
    fit(
        objective.model,
        loss,
        schedule,
        checkpoint,
        job=job,
        validate=lambda: objective.validate(map(held_out.plain, checks)),
    )
