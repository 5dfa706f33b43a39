"""The clips that scenes are made of, spoken by the voices or cut from a user's recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from asr.audio.files import AudioFile, find_audio, read_audio
from asr.audio.pcm import Reblocker, Samples, at_peak, to_samples
from asr.errors import AuricleError
from training.data.speech_set import CLIP_PEAK
from training.data.wake_dataset import Kind
from training.synthesis.voices import Delivery, Voices
from wakeword.clips import is_saved_clip
from wakeword.phonetics.phrase import Phrase

MAX_CLIP_S = 5
_FRAME_SAMPLES = to_samples(0.01)
_TRIM_BELOW_PEAK_DB = 35
_TRIM_ABOVE_FLOOR_DB = 9
_LONGEST_PAUSE_FRAMES = 50
_SLIGHT_SOUND = 0.2  # of the main sound's length times its loudness


@dataclass(frozen=True)
class SpokenClip:
    """Its first and last samples are the start and end of the speech."""

    kind: Kind
    text: str
    voice: str
    samples: Samples


def speak(
    kind: Kind, phrases: Iterator[Phrase], voices: Sequence[Voices], count: int, random: np.random.Generator
) -> Iterator[SpokenClip]:
    """`count` clips, the voices taking turns."""
    for phrase, voice in islice(zip(phrases, cycle(voices)), count):
        delivery = Delivery(random.uniform(0.7, 1.2), random.choice([".", ".", ",", "!", "?"]))
        name, samples = voice.speak(phrase, delivery, random)
        yield SpokenClip(kind, phrase.text, name, trim(samples)[: to_samples(MAX_CLIP_S)])


def hesitant(
    kind: Kind, phrases: Iterator[Phrase], voices: Sequence[Voices], count: int, random: np.random.Generator
) -> Iterator[SpokenClip]:
    """As `speak`, with a pause after the first word: "hey ... Jarvis"."""
    for phrase, voice in islice(zip(phrases, cycle(voices)), count):
        parts = (Phrase(phrase.words[cut], phrase.pronunciations[cut]) for cut in (slice(1), slice(1, None)))
        first, rest = speak(kind, parts, [voice], 2, random)
        pause = np.zeros(to_samples(random.uniform(0.15, 0.8)), np.float32)
        yield SpokenClip(kind, phrase.text, rest.voice, np.concatenate([first.samples, pause, rest.samples]))


def recorded_triggers(folder: Path, text: str) -> Iterator[SpokenClip]:
    """Each file says the phrase once."""
    for path in find_audio(folder):
        samples = read_audio(path)
        if len(samples) < to_samples(0.1) or not samples.any():
            raise AuricleError(f"{path}: it is silent or too short to hold {text!r}")
        if len(samples := trim(samples)) > to_samples(MAX_CLIP_S):
            raise AuricleError(f"{path}: its sound lasts over {MAX_CLIP_S} s; each file must say the phrase once")
        yield SpokenClip(Kind.TRIGGER, text, str(path.relative_to(folder)), samples)


def recorded_others(folder: Path, seconds: float, random: np.random.Generator) -> Iterator[SpokenClip]:
    """A clip that `wakeword listen` saved is a false alarm, and so the best of sound-alikes."""
    for path, piece in recorded_pieces(folder, seconds, random):
        kind = Kind.SOUND_ALIKE if is_saved_clip(path) else Kind.OTHER
        yield SpokenClip(kind, "", str(path.relative_to(folder)), trim(piece, keep_all_sounds=True))


def recorded_pieces(folder: Path, seconds: float, random: np.random.Generator) -> Iterator[tuple[Path, Samples]]:
    """About `seconds` of a folder's sound, in pieces of at most MAX_CLIP_S, from files taken at random.

    Saved false alarms come first, or one long recording beside them could crowd them out.
    """
    paths, wanted = find_audio(folder), to_samples(seconds)
    shuffled = [paths[index] for index in random.permutation(len(paths))]
    for path in sorted(shuffled, key=is_saved_clip, reverse=True):
        for piece in _pieces(path):
            if len(piece := np.trim_zeros(piece)) >= to_samples(0.1):
                yield path, at_peak(piece, CLIP_PEAK)
                if (wanted := wanted - len(piece)) <= 0:
                    return
    if wanted == to_samples(seconds):
        raise AuricleError(f"{folder}: its files hold only silence")


def trim(samples: Samples, *, keep_all_sounds: bool = False) -> Samples:
    """Cut away the quiet ends, and any click or breath that a long pause parts from the main sound."""
    frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    power = frames.var(axis=1) + 1e-12
    level_db = 10 * np.log10(power)
    # A clip that is all speech has no floor to measure, so the floor may raise the threshold only so far.
    over_floor_db = min(np.percentile(level_db, 5) + _TRIM_ABOVE_FLOOR_DB, level_db.max() - 20)
    loud = np.flatnonzero(level_db >= max(level_db.max() - _TRIM_BELOW_PEAK_DB, over_floor_db))
    if not keep_all_sounds:
        sounds = np.split(loud, np.flatnonzero(np.diff(loud) > _LONGEST_PAUSE_FRAMES) + 1)
        weights = np.array([np.sqrt(power[sound]).sum() for sound in sounds])
        loud = np.concatenate([sounds[index] for index in np.flatnonzero(weights >= _SLIGHT_SOUND * weights.max())])
    return at_peak(frames[loud[0] : loud[-1] + 1].ravel(), CLIP_PEAK)


def _pieces(path: Path) -> Iterator[Samples]:
    pieces = Reblocker(to_samples(MAX_CLIP_S))
    with AudioFile(path) as audio:
        for block in audio:
            yield from pieces.feed(block)
    yield from pieces.flush()
