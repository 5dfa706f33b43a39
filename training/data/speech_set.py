"""Speech, noise and rooms packed into one folder that trains without decoding a file."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import Floats, Samples, to_int16
from asr.files import atomic, require_readable

FORMAT_VERSION = 1
CLIP_PEAK = 0.7  # of every clip and noise, before the acoustics set its level
_HELD_OUT_ONE_IN = 25
_INDEX = "index.json"


@dataclass(frozen=True)
class Clip:
    path: str
    speaker: str
    text: str
    model_labelled: bool
    start: int
    length: int

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.speaker.encode()) % _HELD_OUT_ONE_IN == 0


@dataclass(frozen=True)
class SpeechSet:
    clips: list[Clip]
    speech: NDArray[np.int16]  # every clip, end to end
    noise: NDArray[np.int16]
    rooms: Floats  # (rooms, taps)

    @classmethod
    def open(cls, folder: Path) -> Self:
        index = json.loads((folder / _INDEX).read_bytes())
        require_readable(index["format_version"], FORMAT_VERSION, folder)
        return cls(
            [Clip(**clip) for clip in index["clips"]],
            np.memmap(folder / "speech.pcm", "<i2", "c"),
            np.load(folder / "noise.npy"),
            np.load(folder / "rooms.npy"),
        )

    def digest(self) -> str:
        """A name for these very clips and this noise, so that a checkpoint is not resumed on others."""
        digest = hashlib.sha256(repr(self.clips).encode())
        digest.update(self.noise.data)
        return digest.hexdigest()

    @staticmethod
    def write(
        folder: Path, utterances: Iterable[tuple[str, str, str, bool, Samples]], noise: Samples, rooms: Floats
    ) -> None:
        """Pack (path, speaker, text, model_labelled, samples) utterances."""
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier index would pair its texts with the new speech, if this were interrupted.
        (folder / _INDEX).unlink(missing_ok=True)
        np.save(folder / "noise.npy", to_int16(noise))
        np.save(folder / "rooms.npy", rooms)
        clips = []
        with (folder / "speech.pcm").open("wb") as speech:
            for path, speaker, text, model_labelled, samples in utterances:
                clips.append(asdict(Clip(path, speaker, text, model_labelled, speech.tell() // 2, len(samples))))
                speech.write(to_int16(samples).tobytes())
        with atomic(folder / _INDEX) as index:
            index.write_text(json.dumps({"format_version": FORMAT_VERSION, "clips": clips}))
