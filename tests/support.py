"""What the tests share: the shared data, the installed commands, and audio built to order."""

import os
import shutil
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

import av
import numpy as np
import pytest
import soxr

from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE, to_samples
from asr.corpora import read_manifest
from asr.metrics import normalise, score

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "kitchen.wav"
EXAMPLE_TEXT = "the bread is in the oven and it should be ready soon alexa set a timer for 20 minutes"


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared(relative):
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        lacking(f"../shared/data/{relative}")
    return path


def program(name):
    return shutil.which(name) or lacking(f"the program {name}")


def command(name, *arguments):
    """The installed `asr` or `wakeword`, or `python`."""
    path = sys.executable if name == "python" else Path(sysconfig.get_path("scripts")) / name
    return [str(each) for each in (path, *arguments)]


def run(name, *arguments, stdin=b"", env=None, check=True):
    done = subprocess.run(
        command(name, *arguments),
        input=stdin,
        capture_output=True,
        cwd=ROOT,
        env=os.environ | (env or {}),
        timeout=900,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def refusal(name, *arguments, **options):
    """Run a command that must fail with one line, and return the line."""
    done = run(name, *arguments, check=False, **options)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def words(text):
    return normalise(text, "en")


def wer(references, hypotheses):
    return score([*map(words, references)], [*map(words, hypotheses)]).wer


def sentences(count, name="test-clean-200"):
    """The first clips of a shared set, and their texts."""
    recordings = read_manifest(shared(f"speech/{name}"))[:count]
    return [read_audio(each.path) for each in recordings], [each.text for each in recordings]


def silence(seconds):
    return np.zeros(to_samples(seconds), np.float32)


def hiss(seconds, level=1e-3):
    return np.random.default_rng(0).normal(0, level, to_samples(seconds)).astype(np.float32)


def wav_header(stated_bytes):
    """For 16-bit mono at 16 kHz."""
    form = struct.pack("<IHHIIHH", 16, 1, 1, SAMPLE_RATE, 2 * SAMPLE_RATE, 2, 16)
    return struct.pack("<4sI8s20s4sI", b"RIFF", 36 + stated_bytes, b"WAVEfmt ", form, b"data", stated_bytes)


def save(path, pieces, *, rate=SAMPLE_RATE, codec="pcm_s16le", container=None, gains=(1,), video=False):
    """Encode 16 kHz audio, or (start in seconds, audio) pieces, with a channel for each gain."""
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(gains)]
    with av.open(str(path), "w", container) as file:
        picture = file.add_stream("mpeg4", 1, width=32, height=32) if video else None
        sound = file.add_stream(codec, rate, layout=layout) if pieces is not None else None
        if picture:
            file.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode(None)])
        if sound:
            for start_s, samples in [(0, pieces)] if isinstance(pieces, np.ndarray) else pieces:
                channels = np.outer(gains, soxr.resample(samples, SAMPLE_RATE, rate)).astype(np.float32)
                frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
                frame.sample_rate, frame.pts = rate, round(start_s * rate)
                file.mux(sound.encode(frame))
            file.mux(sound.encode(None))
    return path
