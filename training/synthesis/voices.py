"""Text-to-speech voices: Kokoro's, blended into new talkers, and Piper's."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import soxr

from asr.audio.pcm import SAMPLE_RATE, Floats, Samples
from asr.errors import AuricleError
from asr.models import hub
from asr.runtime import Device, Graph, Hardware
from training.synthesis import mandarin
from training.synthesis.ipa import ESPEAK, KOKORO, to_ipa
from wakeword.phonetics.phrase import Phrase

_KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
_KOKORO_RATE = 24_000
_STYLE_SHAPE = (510, 256)
_PIPER = "rhasspy/piper-voices"
# Each of these was trained on public-domain recordings.
_PIPER_VOICES = (
    "en/en_US/bryce/medium/en_US-bryce-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_US/kristin/medium/en_US-kristin-medium",
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/norman/medium/en_US-norman-medium",
)
_CPU = Hardware(device=Device.CPU)

log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    speed: float = 1.0
    punctuation: str = "."


class Voices(Protocol):
    def speak(self, phrase: Phrase, delivery: Delivery, random: np.random.Generator) -> tuple[str, Samples]:
        """Say the phrase as a random talker; return the talker's name and the sound."""


class Kokoro:
    def __init__(self, voices: Path | None) -> None:
        """`voices` is a folder of Kokoro's .bin voice files; by default, those on the hub."""
        voices = voices or hub.fetch(_KOKORO, ["voices/*.bin"]) / "voices"
        self._styles = {path.stem: _read_style(path) for path in sorted(voices.glob("*.bin"))}
        if not self._styles:
            raise AuricleError(f"{voices}: it holds no Kokoro voices (.bin files)")
        folder = hub.fetch(_KOKORO, ["onnx/model.onnx", "tokenizer.json"])
        self._graph = Graph(folder / "onnx/model.onnx", _CPU)
        self._ids: dict[str, int] = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]

    def speak(self, phrase: Phrase, delivery: Delivery, random: np.random.Generator) -> tuple[str, Samples]:
        """A Mandarin phrase is led by a Mandarin voice, whose name begins with z, if the folder has one."""
        natives = [name for name in self._styles if name[0] == "z" and mandarin.is_mandarin(phrase.text)]
        first, second = random.choice(natives or list(self._styles)), random.choice(list(self._styles))
        share = random.uniform(0.5, 1.1)
        return f"kokoro:{first}+{second}", self.speak_as([(first, share), (second, 1 - share)], phrase, delivery)

    def speak_as(self, blend: list[tuple[str, float]], phrase: Phrase, delivery: Delivery) -> Samples:
        spelt = mandarin.to_ipa(phrase.text) if mandarin.is_mandarin(phrase.text) else to_ipa(phrase, KOKORO)
        ids = [self._ids[symbol] for symbol in spelt + delivery.punctuation if symbol in self._ids]
        style = np.sum([share * self._styles[name][len(ids)] for name, share in blend], axis=0)
        inputs = {
            "input_ids": np.array([[0, *ids, 0]]),
            "style": style[None].astype(np.float32),
            "speed": np.array([delivery.speed], np.float32),
        }
        return soxr.resample(self._graph.run(inputs)["waveform"][0], _KOKORO_RATE, SAMPLE_RATE)


class Piper:
    def __init__(self, voices: Sequence[str] = _PIPER_VOICES) -> None:
        folder = hub.fetch(_PIPER, [f"{voice}.onnx{suffix}" for voice in voices for suffix in ("", ".json")])
        self._voices = [
            (Graph(folder / f"{voice}.onnx", _CPU), json.loads((folder / f"{voice}.onnx.json").read_bytes()))
            for voice in voices
        ]

    def speak(self, phrase: Phrase, delivery: Delivery, random: np.random.Generator) -> tuple[str, Samples]:
        graph, config = self._voices[random.integers(len(self._voices))]
        spelt = to_ipa(phrase, ESPEAK).replace("ɒɹ", "ɑːɹ")  # "car" has not the vowel of "cot".
        text = f"^_{'_'.join(spelt + delivery.punctuation)}_$"
        ids = [id_ for symbol in text for id_ in config["phoneme_id_map"][symbol]]
        timbre_noise, rhythm_noise = random.uniform(0.4, 0.9, 2)
        inputs = {
            "input": np.array([ids]),
            "input_lengths": np.array([len(ids)]),
            "scales": np.array([timbre_noise, 1 / delivery.speed, rhythm_noise], np.float32),
        }
        sound = graph.run(inputs)["output"].ravel()
        return f"piper:{config['dataset']}", soxr.resample(sound, config["audio"]["sample_rate"], SAMPLE_RATE)


def kokoro_if_available(voices: Path | None) -> Kokoro | None:
    """A folder that the user names must work. The hub's voices are a bonus: Piper's suffice."""
    try:
        return Kokoro(voices)
    except AuricleError:
        if voices:
            raise
        log.info("Kokoro's voices cannot be fetched, so only Piper's will speak; --voices DIR supplies them.")
        return None


def _read_style(path: Path) -> Floats:
    """A style vector for each length of input."""
    if path.stat().st_size % (4 * _STYLE_SHAPE[1]) or path.stat().st_size < 4 * np.prod(_STYLE_SHAPE):
        raise AuricleError(f"{path}: not a Kokoro voice")
    return np.fromfile(path, np.float32).reshape(-1, _STYLE_SHAPE[1])
