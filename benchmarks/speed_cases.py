"""The cells of the speed table: what is timed, on which audio, and how each engine is asked for it."""

import json
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import asr
from asr.audio.pcm import STEP_SAMPLES, Samples
from benchmarks.common import FasterWhisper, faster_whisper_folder

_HOTWORDS = "Siobhan, Kubernetes, Nguyen, Tchaikovsky, Oaxaca"
_RUSAGE_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Feature(StrEnum):
    PLAIN = "plain"
    BEAM = "beam5"
    TIMES = "times"
    HOTWORDS = "hotwords"
    TRANSLATE = "translate"
    LIVE = "live"
    WAKE = "wake"


class Length(StrEnum):
    WORD = "word"
    SENTENCE = "sentence"
    LONG = "long"


class Route(StrEnum):
    PYTHON = "python"
    COMMAND = "command"


@dataclass(frozen=True)
class _Request:
    command: Sequence[str]
    options: dict[str, Any] = field(default_factory=dict)
    peer: dict[str, Any] | None = None  # None where faster-whisper has nothing like it


_TRANSCRIBE = ("asr", "transcribe")
_TRANSLATE = {"task": "translate", "language": "fr"}
_REQUESTS = {
    Feature.PLAIN: _Request(_TRANSCRIBE, peer={}),
    Feature.BEAM: _Request([*_TRANSCRIBE, "--beam-size", "5"], {"beam_size": 5}, {"beam_size": 5}),
    Feature.TIMES: _Request(
        [*_TRANSCRIBE, "--word-timestamps", "--output-format", "json"], peer={"word_timestamps": True}
    ),
    Feature.HOTWORDS: _Request(
        [*_TRANSCRIBE, "--hotwords", _HOTWORDS], {"hotwords": _HOTWORDS}, {"hotwords": _HOTWORDS}
    ),
    Feature.TRANSLATE: _Request([*_TRANSCRIBE, "--task", "translate", "--language", "fr"], _TRANSLATE, _TRANSLATE),
    Feature.LIVE: _Request(["asr", "listen", "--json", "--input"]),
    Feature.WAKE: _Request(["wakeword", "listen", "--word", "alexa", "--input"]),
}


class Clip(NamedTuple):
    path: Path
    samples: Samples
    text: str


class Run(NamedTuple):
    seconds: float
    text: str
    peak_mb: float | None = None  # through the command


@dataclass(frozen=True)
class Cell:
    model: str
    threads: int
    feature: Feature
    length: Length
    route: Route

    @property
    def exists(self) -> bool:
        """The wake word has one model and one thread, and large-v3-turbo cannot translate."""
        if self.feature == Feature.WAKE:
            return self.model == "base.en" and self.threads == 1
        return not (self.feature == Feature.TRANSLATE and self.model.endswith("turbo"))

    def ours(self, clip: Clip) -> Run:
        request, model = _REQUESTS[self.feature], self._checkpoint(self.model)
        if self.route == Route.COMMAND:
            program, *arguments = request.command
            settings = [] if self.feature == Feature.WAKE else ["--model", model, "--threads", self.threads]
            return _process([Path(sysconfig.get_path("scripts")) / program, *arguments, clip.path, *settings])
        if self.feature == Feature.WAKE:
            detector = _detector()
            return _timed(lambda: " ".join(each.word for each in _fed(detector, clip.samples)))
        recognizer = _recognizer(model, self.threads)
        if self.feature == Feature.LIVE:
            return _timed(lambda: " ".join(each.text for each in _fed(recognizer.stream(), clip.samples) if each.final))
        return _timed(lambda: recognizer.transcribe(clip.samples, asr.Options(**request.options)).text)

    def theirs(self, clip: Clip, model: str) -> Run | None:
        """Batching helps faster-whisper only when there are several windows."""
        if (asked := _REQUESTS[self.feature].peer) is None:
            return None
        settings, model = asked | {"batched": self.length == Length.LONG}, self._checkpoint(model)
        if self.route == Route.COMMAND:
            arguments = [faster_whisper_folder(model), self.threads, json.dumps(settings), clip.path]
            return _process([sys.executable, "-m", "benchmarks.peer", *arguments])
        peer = _peer(model, self.threads)
        return _timed(lambda: peer.transcribe(clip.samples, **settings))

    def _checkpoint(self, model: str) -> str:
        return model.removesuffix(".en") if self.feature == Feature.TRANSLATE else model


_peer = cache(FasterWhisper)


@cache
def _recognizer(model: str, threads: int) -> asr.Recognizer:
    return asr.load(model, threads=threads, device="cpu")


@cache
def _detector() -> Any:
    import wakeword

    return wakeword.Detector(["alexa"])


def _fed(listener: Any, samples: Samples) -> list[Any]:
    blocks = np.split(samples, range(STEP_SAMPLES, len(samples), STEP_SAMPLES))
    return [*(event for block in blocks for event in listener.feed(block)), *listener.flush()]


def _timed(work: Callable[[], str]) -> Run:
    started = time.perf_counter()
    text = work()
    return Run(time.perf_counter() - started, text)


# A child's peak memory starts at its parent's, so commands are started from this small process.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _process(command: Sequence[object]) -> Run:
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    *text, seconds, peak = subprocess.check_output(launch, encoding="utf-8").split()
    return Run(float(seconds), " ".join(text), float(peak) / _RUSAGE_UNITS_PER_MB)
