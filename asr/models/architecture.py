"""Whisper's fixed geometry, and the sizes for which graphs ship."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from asr.audio.pcm import SAMPLE_RATE

WINDOW_S = 30
POSITIONS = 1500
POSITION_SAMPLES = WINDOW_S * SAMPLE_RATE // POSITIONS
MAX_TOKENS = 448
HEAD_WIDTH = 64
# English checkpoints have this many tokens. Multilingual ones end with one or two more, the times 29.98 s
# and 30 s, which are never decoded; leaving them out lets both kinds share a graph.
GRAPH_VOCABULARY = 51_864

GRAPHS = Path(__file__).with_name("graphs")
# A tiny graph with which to try out a device.
SATURATION_GRAPH = GRAPHS / "saturation.onnx"


class Precision(StrEnum):
    INT8 = "int8"  # for the CPU
    FLOAT16 = "float16"  # for CUDA
    FLOAT32 = "float32"  # the reference, which ships only for the two smallest sizes


@dataclass(frozen=True)
class Architecture:
    width: int
    encoder_layers: int
    decoder_layers: int
    mel_bands: int = 80

    @property
    def heads(self) -> int:
        return self.width // HEAD_WIDTH


SIZES = {
    "tiny": Architecture(384, 4, 4),
    "base": Architecture(512, 6, 6),
    "small": Architecture(768, 12, 12),
    "medium": Architecture(1024, 24, 24),
    "large-v2": Architecture(1280, 32, 32),
    "large-v3": Architecture(1280, 32, 32, mel_bands=128),
    "large-v3-turbo": Architecture(1280, 32, 4, mel_bands=128),
}


def graph_archive(size: str, precision: Precision) -> Path:
    """A zip file of graphs without their weights, and layout.json, which places them."""
    return GRAPHS / f"{size}.{precision}.zip"
