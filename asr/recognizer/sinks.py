"""Finding a checkpoint's attention sinks, and proving that sparse padding with them keeps its words."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from asr.audio.files import read_audio
from asr.audio.pcm import Floats, Samples, to_samples
from asr.errors import AuricleError
from asr.files import atomic
from asr.models.architecture import POSITION_SAMPLES, POSITIONS, Precision
from asr.models.store import SINKS_FILE, prepare, writing_cache
from asr.recognizer.model import Model, Window
from asr.recognizer.padding import Padding
from asr.runtime import Hardware
from asr.search import GREEDY, Hypothesis

KNOWN_SINKS = Path(__file__).with_name("sinks.json")
PROBE_SPEECH = Path(__file__).with_name("probe.ogg")

_SINK_NORM_RATIOS = (6, 2.5)
# (start, length) in seconds of the probe. Speech that covers some sinks brings others out.
_SEARCH_CLIPS = ((0, 0.5), (0, 3), (8, 7), (14, 13), (0, 21), (2, 27))
_CHECK_CLIPS = ((0, 0.2), (0, 1), (0, 2.5), (0, 5), (0, 9), (0, 15), (0, 24), (0, 29))
# Rounding alone costs a nat or so; a model that has lost its sinks costs tens.
_MAX_SURPRISE_NATS = 4.0

log = logging.getLogger(__name__)


def precision_for(hardware: Hardware) -> Precision:
    """onnxruntime has no fast CUDA kernels for the integer graphs."""
    return Precision.FLOAT16 if hardware.uses_cuda() else Precision.INT8


def load_model(name: str, hardware: Hardware, precision: Precision | None = None) -> Model:
    """Load a size, hub name or folder, with the sparsest padding that its weights allow."""
    folder = prepare(name, precision or precision_for(hardware))
    model = Model(folder, hardware)
    measured = folder / SINKS_FILE
    if known := json.loads(KNOWN_SINKS.read_bytes()).get(model.digest):
        model.padding = Padding(tuple(known["sinks"]), known.get("lean", False), known.get("merged", 0.0))
    elif measured.exists():
        model.padding = _read_sinks(measured, name)
    else:
        log.info("Measuring how %s uses its padding; this happens once.", name)
        model.padding = measure_padding(model)
        with writing_cache(), atomic(measured) as path:
            path.write_text(json.dumps(model.padding.sinks))
    return model


def _read_sinks(path: Path, model: str) -> Padding:
    with suppress(ValueError, TypeError):
        sinks = json.loads(path.read_bytes())
        if sinks is None or all(isinstance(sink, int) and 0 <= sink < POSITIONS for sink in sinks):
            return Padding(None if sinks is None else tuple(sinks))
    raise AuricleError(f"{model}: its {SINKS_FILE} is damaged; copy or export the model again")


def measure_padding(model: Model) -> Padding:
    """The sparsest padding that passes the check, or full padding if none does."""
    ratios = _norm_ratios(model)
    expectations = [_Expectation.of(model, clip) for clip in _probe(_CHECK_CLIPS)]
    for least in _SINK_NORM_RATIOS:
        sparse = Padding(tuple(np.flatnonzero(ratios > least).tolist()))
        if all(expectation.is_met(model, sparse) for expectation in expectations):
            return sparse
    return Padding()


def _norm_ratios(model: Model) -> Floats:
    """How far above the median each position's norm rises, in full passes where it is padding."""
    ratios = np.zeros(POSITIONS, np.float32)
    for clip in _probe(_SEARCH_CLIPS):
        norms = model.encode(clip, Padding()).encoded.norms[0]
        padding = slice(len(clip) // POSITION_SAMPLES + 1, None)
        ratios[padding] = np.maximum(ratios, norms / np.median(norms))[padding]
    return ratios


@dataclass(frozen=True)
class _Expectation:
    """What full padding makes of a clip."""

    clip: Samples
    best: Hypothesis
    log_prob: float

    @classmethod
    def of(cls, model: Model, clip: Samples) -> Self:
        window = model.encode(clip, Padding())
        best = GREEDY.run(model.decoder(window, model.tokens.prompt()))[0]
        return cls(clip, best, _log_prob(model, window, best))

    def is_met(self, model: Model, padding: Padding) -> bool:
        """The same words must stay about as likely, and the decoder must not start to loop.

        Comparing free transcripts instead would let one near tie, early on, fail a good checkpoint.
        """
        window = model.encode(self.clip, padding)
        ends = GREEDY.run(model.decoder(window, model.tokens.prompt()))[0].finished
        surprise = self.log_prob - _log_prob(model, window, self.best)
        return surprise <= _MAX_SURPRISE_NATS and (ends or not self.best.finished)


def _log_prob(model: Model, window: Window, text: Hypothesis) -> float:
    log_probs = model.predict(window, model.tokens.prompt(), text.tokens)
    return float(log_probs[np.arange(len(log_probs)), [*text.tokens, model.tokens.end]].sum())


def _probe(clips: tuple[tuple[float, float], ...]) -> list[Samples]:
    speech = read_audio(PROBE_SPEECH)
    return [speech[to_samples(start_s) : to_samples(start_s + length_s)] for start_s, length_s in clips]
