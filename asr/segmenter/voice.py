"""The probability of speech in each 40 ms step, from a small network of our own."""

from functools import cache
from pathlib import Path

from asr.audio.pcm import Floats, Samples
from asr.runtime import Graph, GraphStream

VOICE_GRAPH = Path(__file__).with_name("voice.onnx")
# The network's answer is about the step this many before the one it has just heard.
LOOK_AHEAD_STEPS = 3


@cache
def _graph() -> Graph:
    return Graph(VOICE_GRAPH)


class VoiceDetector:
    def __init__(self) -> None:
        self._stream = GraphStream(_graph())
        self._steps_to_skip = LOOK_AHEAD_STEPS

    def feed(self, samples: Samples) -> Floats:
        """Take whole steps. The answers, in order, run `LOOK_AHEAD_STEPS` behind them."""
        speech = self._stream.step(samples=samples[None])["speech"][0]
        skipped = min(self._steps_to_skip, len(speech))
        self._steps_to_skip -= skipped
        return speech[skipped:]
