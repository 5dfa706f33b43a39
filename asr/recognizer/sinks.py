"""Finding a checkpoint's attention sinks, and proving that sparse padding with them keeps its words."""

import json
import logging
from pathlib import Path

import numpy as np

from asr.audio.files import read_audio
from asr.audio.pcm import Samples, to_samples
from asr.files import atomic
from asr.models.architecture import POSITION_SAMPLES, Precision
from asr.models.store import prepare, writing_cache
from asr.recognizer.model import Model
from asr.recognizer.padding import Padding
from asr.runtime import Hardware
from asr.search import Search

KNOWN_SINKS = Path(__file__).with_name("sinks.json")
PROBE_SPEECH = Path(__file__).with_name("probe.ogg")

_SINK_NORM_RATIO = 6
# (start, length) in seconds of the probe. Speech that covers some sinks brings others out.
_SEARCH_CLIPS = ((0, 0.5), (0, 3), (8, 7), (14, 13), (0, 21), (2, 27))
_CHECK_CLIPS = ((0, 0.2), (0, 1), (0, 2.5), (5, 5), (12, 9), (4, 15), (6, 24), (0, 30))
# Rounding alone changes a word here and there; a missed sink changes most of them.
_MAX_DISAGREEMENT = 0.05

log = logging.getLogger(__name__)


def load_model(name: str, hardware: Hardware, precision: Precision | None = None) -> Model:
    """Load a size, hub name or folder, with the sparsest padding that its weights allow."""
    # onnxruntime has no fast CUDA kernels for the integer graphs.
    folder = prepare(name, precision or (Precision.FLOAT32 if hardware.uses_cuda() else Precision.INT8))
    model = Model(folder, hardware)
    measured = folder / "sinks.json"
    if known := json.loads(KNOWN_SINKS.read_bytes()).get(model.digest):
        sinks = known["sinks"]
    elif measured.exists():
        sinks = json.loads(measured.read_bytes())
    else:
        log.info("Measuring how %s uses its padding; this happens once.", name)
        sinks = measure_padding(model).sinks
        with writing_cache(), atomic(measured) as path:
            path.write_text(json.dumps(sinks))
    model.padding = Padding(None if sinks is None else tuple(sinks))
    return model


def measure_padding(model: Model) -> Padding:
    """Sparse padding if the model passes the check with it, and full padding if not."""
    sparse = Padding(find_sinks(model))
    return sparse if disagreement(model, sparse) <= _MAX_DISAGREEMENT else Padding()


def find_sinks(model: Model) -> tuple[int, ...]:
    """The padding positions whose norm stands far above the median in full passes."""
    sinks: set[int] = set()
    for clip in _probe(_SEARCH_CLIPS):
        norms = model.encode(clip, Padding()).encoded.norms[0]
        outliers = np.flatnonzero(norms > _SINK_NORM_RATIO * np.median(norms))
        sinks.update(outliers[outliers > len(clip) // POSITION_SAMPLES].tolist())
    return tuple(sorted(sinks))


def disagreement(model: Model, padding: Padding) -> float:
    """The word error rate of `padding`, with full padding's words as the reference."""
    from asr.metrics import (
        word_error_rate,  # Imported late: only a first run needs it, and it is slow to load.
    )

    def texts(way: Padding) -> list[str]:
        decoders = (
            model.decoder(model.encode(clip, way), model.tokens.prompt()) for clip in _probe(_CHECK_CLIPS)
        )
        return [model.tokens.decode(Search().run(decoder)[0].tokens) for decoder in decoders]

    return word_error_rate(texts(Padding()), texts(padding))


def _probe(clips: tuple[tuple[float, float], ...]) -> list[Samples]:
    speech = read_audio(PROBE_SPEECH)
    return [speech[to_samples(start_s) : to_samples(start_s + length_s)] for start_s, length_s in clips]
