"""Running the CTC head's two stages: sounds from the encoder's states, then spelling from the sounds."""

from pathlib import Path
from typing import NamedTuple

from asr.audio.pcm import Floats
from asr.runtime import Graph, Hardware


class Sounds(NamedTuple):
    features: Floats  # (1, positions, width)
    phonemes: Floats  # (positions, phonemes), as log-probabilities


class Head:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self._sounds, self._spelling = (Graph(folder / f"{name}.onnx", hardware) for name in ("sounds", "spelling"))

    def sound(self, states: Floats) -> Sounds:
        outputs = self._sounds.run({"states": states})
        return Sounds(outputs["features"], outputs["phonemes"][0])

    def spell(self, sounds: Sounds) -> Floats:
        """(positions, letters), as log-probabilities."""
        return self._spelling.run({"features": sounds.features})["letters"][0]
