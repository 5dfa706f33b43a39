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
from asr.search import GREEDY

KNOWN_SINKS = Path(__file__).with_name("sinks.json")
PROBE_SPEECH = Path(__file__).with_name("probe.ogg")

_SINK_NORM_RATIO = 6
# (start, length) in seconds of the probe. Speech that covers some sinks brings others out.
_SEARCH_CLIPS = ((0, 0.5), (0, 3), (8, 7), (14, 13), (0, 21), (2, 27))
_CHECK_CLIPS = ((0, 0.2), (0, 1), (0, 2.5), (0, 5), (0, 9), (0, 15), (0, 24), (0, 30))
# Rounding alone costs a nat or so; a model that has lost its sinks costs tens.
_MAX_SURPRISE_NATS = 4.0

log = logging.getLogger(__name__)


def precision_for(hardware: Hardware) -> Precision:
    """onnxruntime has no fast CUDA kernels for the integer graphs."""
    return Precision.FLOAT32 if hardware.uses_cuda() else Precision.INT8


def load_model(name: str, hardware: Hardware, precision: Precision | None = None) -> Model:
    """Load a size, hub name or folder, with the sparsest padding that its weights allow."""
    folder = prepare(name, precision or precision_for(hardware))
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
    return sparse if max(surprises(model, sparse)) <= _MAX_SURPRISE_NATS else Padding()


def find_sinks(model: Model) -> tuple[int, ...]:
    """The padding positions whose norm stands far above the median in full passes."""
    sinks: set[int] = set()
    for clip in _probe(_SEARCH_CLIPS):
        norms = model.encode(clip, Padding()).encoded.norms[0]
        outliers = np.flatnonzero(norms > _SINK_NORM_RATIO * np.median(norms))
        sinks.update(outliers[outliers > len(clip) // POSITION_SAMPLES].tolist())
    return tuple(sorted(sinks))


def surprises(model: Model, padding: Padding) -> list[float]:
    """For each check clip, the nats that full padding's transcript, and its ending, lose under `padding`.

    Comparing free transcripts instead would let one near tie, early on, fail a good checkpoint.
    """
    prompt, losses = model.tokens.prompt(), []
    for clip in _probe(_CHECK_CLIPS):
        full, sparse = model.encode(clip, Padding()), model.encode(clip, padding)
        tokens = GREEDY.run(model.decoder(full, prompt))[0].tokens
        written = np.arange(len(tokens) + 1), [*tokens, model.tokens.end]
        before, after = (model.predict(window, prompt, tokens)[written] for window in (full, sparse))
        losses.append(float((before - after).sum()))
    return losses


def _probe(clips: tuple[tuple[float, float], ...]) -> list[Samples]:
    speech = read_audio(PROBE_SPEECH)
    return [speech[to_samples(start_s) : to_samples(start_s + length_s)] for start_s, length_s in clips]
