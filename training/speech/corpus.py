"""From a manifest to packed speech that is ready to train on, with some of it held out."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from asr.audio.files import AudioFile, find_audio, read_start
from asr.audio.pcm import NO_SAMPLES, Samples, to_samples
from asr.corpora import Recording, read_manifest
from asr.errors import AuricleError
from asr.files import atomic
from asr.models.architecture import WINDOW_S
from asr.progress import track
from asr.recognizer.options import Options
from asr.recognizer.recognizer import load
from training.data.noise import synthetic_noise
from training.data.rooms import simulate_rooms
from training.data.speech_set import SpeechSet
from training.speech.settings import Settings
from training.speech.style import is_bare, restyle

TRAINING, VALIDATION = "training", "validation"

_HELD_OUT_SHARE = 0.05
_MAX_HELD_OUT_CLIPS = 200
_MIN_SPEAKERS_TO_SPLIT_BY = 10
_SYNTHETIC_NOISE_S = 120
_MAX_NOISE_S = 3600
_ROOMS = 24
_TRAINING_PARTS = ("train.tsv", "train.csv", "train.jsonl", "train/wav.scp")

log = logging.getLogger(__name__)


def split(settings: Settings) -> tuple[list[Recording], list[Recording]]:
    """Recordings to train on, and to validate on. Whole speakers are held out where the corpus names enough."""
    recordings = _labelled(_training_part(settings.manifest))
    if settings.validation:
        held_out = _labelled(settings.validation)
    else:
        by_speaker = len({each.speaker for each in recordings}) >= _MIN_SPEAKERS_TO_SPLIT_BY
        groups: dict[object, list[Recording]] = {}
        for each in recordings:
            groups.setdefault(each.speaker if by_speaker else each.path, []).append(each)
        held_out = []
        for group in random.Random(settings.seed).sample(list(groups.values()), len(groups)):
            if len(held_out) < min(_HELD_OUT_SHARE * len(recordings), _MAX_HELD_OUT_CLIPS):
                held_out += group
    taken = {each.path.resolve() for each in held_out}
    if training := [each for each in recordings if each.path.resolve() not in taken]:
        return training, held_out
    raise AuricleError(f"{settings.manifest}: no recording is left to train on once some are held out to validate")


def pack(training: Sequence[Recording], held_out: Sequence[Recording], settings: Settings, folder: Path) -> None:
    """Write a speech set of each under `folder`, whole or not at all."""
    training, held_out = _short_enough(training), _short_enough(held_out)
    dice = np.random.default_rng(settings.seed)
    noise = np.concatenate([synthetic_noise(_SYNTHETIC_NOISE_S, dice), *_recorded_noise(settings.noise)])
    if settings.restyle and not settings.from_scratch:
        training, held_out = _restyled(training, settings), _restyled(held_out, settings)
    with atomic(folder) as scratch:
        SpeechSet.write(scratch / TRAINING, _rows(training), noise, simulate_rooms(_ROOMS, dice))
        SpeechSet.write(scratch / VALIDATION, _rows(held_out), NO_SAMPLES, NO_SAMPLES)


def _training_part(corpus: Path) -> Path:
    """A whole corpus's folder would otherwise give its test set: Common Voice's alone, and Kaldi's with the rest."""
    for name in _TRAINING_PARTS if corpus.is_dir() else ():
        if (corpus / name).is_file():
            part = corpus / name.removesuffix("/wav.scp")
            log.info("Training on %s.", part)
            return part
    return corpus


def _labelled(manifest: Path) -> list[Recording]:
    recordings = read_manifest(manifest)
    if not (labelled := [each for each in recordings if each.text]):
        raise AuricleError(f"{manifest}: none of its recordings has a text")
    if len(labelled) < len(recordings):
        log.info("%s: leaving out %d recordings that have no text.", manifest, len(recordings) - len(labelled))
    return labelled


def _read(path: Path, seconds: float = WINDOW_S + 1) -> Samples:
    with AudioFile(path) as audio:
        return read_start(audio, seconds)


def _short_enough(recordings: Sequence[Recording]) -> list[Recording]:
    """This also finds any unreadable file before the long work begins."""
    kept = [each for each in track(recordings, "Checking the audio") if len(_read(each.path)) <= to_samples(WINDOW_S)]
    if not kept:
        raise AuricleError(f"{recordings[0].path}: over {WINDOW_S} s long, as are the rest; cut them into sentences")
    if len(kept) < len(recordings):
        log.info("Leaving out %d recordings that are over %d s long.", len(recordings) - len(kept), WINDOW_S)
    return kept


def _recorded_noise(folder: Path | None) -> Iterator[Samples]:
    paths = find_audio(folder) if folder else []
    return (_read(path, _MAX_NOISE_S / len(paths)) for path in paths)


def _restyled(recordings: Sequence[Recording], settings: Settings) -> list[Recording]:
    if not (bare := [each for each in recordings if is_bare(each.text or "")]):
        return list(recordings)
    recognizer, options = load(settings.model), Options(settings.language)
    readings = [recognizer.transcribe(each.path, options).text for each in track(bare, "Restoring punctuation")]
    styled = dict(zip(bare, restyle([each.text or "" for each in bare], readings, settings.language), strict=True))
    return [replace(each, text=styled.get(each, each.text)) for each in recordings]


def _rows(recordings: Sequence[Recording]) -> Iterator[tuple[str, str, str, bool, Samples]]:
    for each in track(recordings, "Packing the audio"):
        yield str(each.path), each.speaker or "", each.text or "", False, _read(each.path)
