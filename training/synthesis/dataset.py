"""Building a whole dataset for one phrase."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np
import torch

from asr.audio.files import read_audio
from asr.audio.pcm import Samples, write_wav
from asr.errors import AuricleError
from asr.files import atomic, require_unused
from asr.progress import track
from asr.runtime import seed_graphs
from training.data.augment import Acoustics, Dice
from training.data.noise import synthetic_noise
from training.data.rooms import simulate_rooms
from training.data.wake_dataset import Kind, Scene, WakeDataset
from training.synthesis import clips, scripts
from training.synthesis.clips import SpokenClip
from training.synthesis.picture import draw_scene
from training.synthesis.scenes import SCENE_S, SceneMixer
from training.synthesis.voices import Piper, Voices, kokoro_if_available
from wakeword.phonetics.phrase import Phrase

PICTURE = "example.png"
_MIN_PHONEMES = 4
_HELD_OUT_ONE_IN = 8
_MAX_CLIPS_OF_A_KIND = 900
_MAX_ROOMS = 300
_MAX_NOISE_S = 7200
_MAX_NEGATIVES_S = 10 * 3600


@dataclass(frozen=True)
class Synthesis:
    """What to build. Given both `positives` and `negatives`, nothing is spoken; given one, it is added."""

    count: int = 1000
    seed: int = 0
    voices: Path | None = None
    positives: Path | None = None
    negatives: Path | None = None
    background: Path | None = None


def synthesise(phrase: Phrase, options: Synthesis, out: Path) -> WakeDataset:
    if len(phrase.phonemes) < _MIN_PHONEMES:
        raise AuricleError(
            f"{phrase.text!r} is too short to be reliable: its {len(phrase.phonemes)} sounds turn up all through "
            f'ordinary speech; try a longer phrase, such as "okay {phrase.text}"'
        )
    require_unused(out)
    random = np.random.default_rng(options.seed)
    seed_graphs(options.seed)
    noise = _noise(options, random)
    sources = list(_clip_sources(phrase, options, random))
    rooms = simulate_rooms(min(options.count, _MAX_ROOMS), random)
    acoustics = Acoustics(torch.from_numpy(noise), torch.from_numpy(rooms), Dice(options.seed, torch.device("cpu")))
    mixers = {held_out: SceneMixer(_share(sources, held_out), acoustics, random) for held_out in (False, True)}

    with atomic(out.resolve()) as folder:
        (folder / "audio").mkdir(parents=True)
        scenes = []
        for index in track(range(options.count), "Mixing scenes"):
            held_out = index % _HELD_OUT_ONE_IN == 1
            samples, events = mixers[held_out].mix()
            scenes.append(Scene(f"audio/{index:05d}.wav", held_out, events))
            write_wav(folder / scenes[-1].path, samples)
        dataset = WakeDataset(phrase, tuple(scenes))
        dataset.save(folder)
        example = max(scenes, key=lambda scene: len({event.kind for event in scene.events}))
        draw_scene(example, read_audio(folder / example.path), folder / PICTURE)
    return dataset


def _noise(options: Synthesis, random: np.random.Generator) -> Samples:
    seconds = min(options.count * SCENE_S, _MAX_NOISE_S)
    if not options.background:
        return synthetic_noise(max(seconds / 8, 20), random)
    return np.concatenate([piece for _, piece in clips.recorded_pieces(options.background, seconds, random)])


def _clip_sources(phrase: Phrase, options: Synthesis, random: np.random.Generator) -> Iterator[list[SpokenClip]]:
    """Recordings come first, so that a bad one is reported before the slow part."""
    count = min(max(options.count * 3 // 5, 2), _MAX_CLIPS_OF_A_KIND)
    if options.positives:
        yield list(clips.recorded_triggers(options.positives, phrase))
    if options.negatives:
        yield list(clips.recorded_others(options.negatives, min(options.count * SCENE_S, _MAX_NEGATIVES_S), random))
    if options.positives and options.negatives:
        return
    kokoro, piper = kokoro_if_available(options.voices), Piper()
    # Kokoro has far more talkers, but takes ten times as long.
    lines: list[tuple[Kind, Iterator[Phrase], list[Voices], int]] = [
        (Kind.TRIGGER, repeat(phrase), [kokoro or piper, piper], count),
        (
            Kind.SOUND_ALIKE,
            scripts.sound_alikes(phrase, random),
            [kokoro or piper, piper, piper, piper],
            count,
        ),
        (Kind.OTHER, scripts.other_speech(phrase, random), [kokoro or piper, *[piper] * 9], count // 2 + 1),
    ]
    for kind, phrases, voices, wanted in lines:
        yield list(track(clips.speak(kind, phrases, voices, wanted, random), f"Speaking {kind} clips", wanted))


def _share(sources: list[list[SpokenClip]], held_out: bool) -> list[SpokenClip]:
    """One side's clips. A few recordings of the phrase are repeated until they count as much as the spoken ones."""
    sides = []
    for source in sources:
        kept_back = max(len(source) // _HELD_OUT_ONE_IN, 1)
        sides.append(source[-kept_back:] if held_out else source[:-kept_back] or source)
    most = max(len(side) for side in sides if side[0].kind == Kind.TRIGGER)
    return [clip for side in sides for clip in side * (most // len(side) if side[0].kind == Kind.TRIGGER else 1)]
