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
from asr.recognizer.options import Options
from asr.runtime import seed_graphs
from training.data.augment import Acoustics, Dice
from training.data.noise import synthetic_noise
from training.data.rooms import simulate_rooms
from training.data.wake_dataset import Kind, Scene, WakeDataset, Wording
from training.synthesis import clips, mandarin, scripts
from training.synthesis.clips import SpokenClip
from training.synthesis.picture import draw_scene
from training.synthesis.scenes import SCENE_S, SceneMixer
from training.synthesis.voices import Kokoro, Piper, Voices, kokoro_if_available
from training.synthesis.wording import is_pronounceable, learn_wording, typed_wording
from wakeword.phonetics.dictionary import split_words
from wakeword.phonetics.phrase import Phrase

PICTURE = "example.png"
_WORDING_CLIPS = 12
# People often pause after these.
_GREETINGS = ("hey", "hi", "hello", "okay", "ok", "yo")
_HELD_OUT_ONE_IN = 8
_MAX_CLIPS_OF_A_KIND = 900
_MAX_REPEATS = 40
_MAX_ROOMS = 300
_MAX_NOISE_S = 7200
_MAX_NEGATIVES_S = 10 * 3600


@dataclass(frozen=True)
class Synthesis:
    """What to build. Given both `positives` and `negatives`, the voices speak only if `always_speak`."""

    count: int = 1000
    seed: int = 0
    voices: Path | None = None
    positives: Path | None = None
    negatives: Path | None = None
    background: Path | None = None
    language: str | None = None  # found out if not given
    always_speak: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", Options(self.language).language)  # "zh-CN" is "zh", as it is to `asr`.


def synthesise(text: str, options: Synthesis, out: Path) -> WakeDataset:
    require_unused(out)
    random = np.random.default_rng(options.seed)
    seed_graphs(options.seed)
    noise = _noise(options, random)
    wording, sources = _clips(text, options, random)
    rooms = simulate_rooms(min(options.count // 4 + 2, _MAX_ROOMS), random)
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
        dataset = WakeDataset(wording, tuple(scenes))
        dataset.save(folder)
        example = max(scenes, key=lambda scene: len({event.kind for event in scene.events}))
        draw_scene(example, read_audio(folder / example.path), folder / PICTURE)
    return dataset


def _noise(options: Synthesis, random: np.random.Generator) -> Samples:
    seconds = min(options.count * SCENE_S, _MAX_NOISE_S)
    if not options.background:
        return synthetic_noise(max(seconds / 8, 20), random)
    return np.concatenate([piece for _, piece in clips.recorded_pieces(options.background, seconds, random)])


def _clips(text: str, options: Synthesis, random: np.random.Generator) -> tuple[Wording, list[list[SpokenClip]]]:
    """Recordings come first, so that a bad one is reported before the slow part."""
    characters = "".join(split_words(text))
    in_mandarin = mandarin.is_mandarin(characters) and options.language in (None, mandarin.MANDARIN)
    examples = list(clips.recorded_triggers(options.positives, text)) if options.positives else []
    seconds = min(options.count * SCENE_S, _MAX_NEGATIVES_S)
    negatives = list(clips.recorded_others(options.negatives, seconds, random)) if options.negatives else []
    sources = [examples, *([clip for clip in negatives if clip.kind == kind] for kind in Kind)]
    speaks = options.always_speak or not (examples and negatives)

    kokoro = None
    if in_mandarin and len(characters) < mandarin.MIN_CHARACTERS:
        raise AuricleError(f"{text!r} is too short to be reliable: use at least {mandarin.MIN_CHARACTERS} characters")
    if examples:
        wording = learn_wording(
            characters if in_mandarin else text, [clip.samples for clip in examples], options.language
        )
    elif in_mandarin:
        kokoro = Kokoro(options.voices)
        said = clips.speak(Kind.TRIGGER, repeat(mandarin.unpronounced(characters)), [kokoro], _WORDING_CLIPS, random)
        wording = learn_wording(characters, [clip.samples for clip in said], mandarin.MANDARIN)
    elif is_pronounceable(text, options.language):
        wording = typed_wording(Phrase.parse(text))
    else:
        raise AuricleError(
            f"the voices speak only English and Mandarin: record {text!r} five times (`wakeword record`)"
        )
    wording.phrase.require_reliable()
    if speaks:
        kokoro = kokoro or kokoro_if_available(options.voices)
        count = min(max(options.count * 2 // 5, 2), _MAX_CLIPS_OF_A_KIND)
        for kind, phrases, voices, wanted in _lines(wording.phrase, kokoro, count, random):
            spoken = list(track(clips.speak(kind, phrases, voices, wanted, random), f"Speaking {kind} clips", wanted))
            if kind == Kind.TRIGGER and wording.phrase.words[0] in _GREETINGS and len(wording.phrase.words) > 1:
                spoken = [*clips.hesitant(kind, phrases, [voices[0], *voices[-1:] * 3], wanted // 3, random), *spoken]
            sources.append(spoken)
    return wording, [source for source in sources if source]


def _lines(
    phrase: Phrase, kokoro: Kokoro | None, count: int, random: np.random.Generator
) -> Iterator[tuple[Kind, Iterator[Phrase], list[Voices], int]]:
    """What is said, by whom, how often. Kokoro has far more talkers, but takes ten times as long as Piper."""
    piper, few = Piper(), count // 4 + 1
    if kokoro and mandarin.is_mandarin(phrase.text):
        yield Kind.TRIGGER, repeat(phrase), [kokoro], count // 2 + 1
        yield Kind.SOUND_ALIKE, mandarin.sound_alikes(phrase, random), [kokoro], few
        yield Kind.OTHER, mandarin.other_speech(phrase, random), [kokoro], few
    else:
        yield Kind.TRIGGER, repeat(phrase), [kokoro or piper, piper], count
        yield Kind.SOUND_ALIKE, scripts.sound_alikes(phrase, random), [kokoro or piper, *[piper] * 5], count
    yield Kind.OTHER, scripts.other_speech(phrase, random), [piper], 2 * few


def _share(sources: list[list[SpokenClip]], held_out: bool) -> list[SpokenClip]:
    """One side's clips. A few recordings are repeated until they count as much as the spoken ones of their kind."""
    sides = []
    for source in sources:
        # Every false alarm that a user hands back must be learnt from.
        kept_back = max(len(source) // _HELD_OUT_ONE_IN, 1)
        all_learnt = source[0].kind == Kind.SOUND_ALIKE and not source[0].text
        sides.append(source[-kept_back:] if held_out else source if all_learnt else source[:-kept_back] or source)
    most = {kind: max((len(side) for side in sides if side[0].kind == kind), default=0) for kind in Kind}
    return [clip for side in sides for clip in side * min(most[side[0].kind] // len(side), _MAX_REPEATS)]
