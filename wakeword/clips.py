"""Keeping the audio of detections, so that false ones can go back into training."""

import re
from datetime import datetime
from itertools import count
from pathlib import Path

from asr.audio.pcm import Samples, to_samples, write_wav
from asr.files import atomic
from wakeword.stages.judge import Candidate

_LEAD_IN_S = 1.0


def save_clip(candidate: Candidate, folder: Path) -> Path:
    found = candidate.detection
    stem = f"heard-{file_stem(found.word)}-{datetime.now():%Y%m%d-%H%M%S}"
    return save_numbered(candidate.audio[-to_samples(found.time - found.start + _LEAD_IN_S) :], folder, stem)


def is_saved_clip(path: Path) -> bool:
    return bool(re.fullmatch(r"heard-.+-\d{8}-\d{6}-\d+", path.stem))


def file_stem(phrase: str) -> str:
    return re.sub(r"\W+", "_", phrase).strip("_")[:40]


def save_numbered(samples: Samples, folder: Path, stem: str) -> Path:
    """Write the first of stem-1.wav, stem-2.wav and so on that does not exist."""
    path = next(path for number in count(1) if not (path := folder / f"{stem}-{number}.wav").exists())
    with atomic(path) as scratch:
        write_wav(scratch, samples)
    return path
