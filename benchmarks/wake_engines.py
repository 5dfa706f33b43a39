"""Each wake-word engine behind one interface, on one thread."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import SAMPLE_RATE, to_float
from wakeword import Detector
from wakeword.spotter import Spotter
from wakeword.word import BLOCK_SAMPLES, TrainedWord

Pcm: TypeAlias = NDArray[np.int16]

_LOWEST_SCORE_KEPT = 0.01


class Event(NamedTuple):
    time_s: float
    score: float


def _blocks(pcm: Pcm, size: int) -> Iterator[tuple[float, Pcm]]:
    """Each block, with the time of its end."""
    return ((end / SAMPLE_RATE, pcm[end - size : end]) for end in range(size, len(pcm) + 1, size))


def auricle(pcm: Pcm, word: TrainedWord) -> Iterator[Event]:
    spotter = Spotter([word])
    for _, block in _blocks(pcm, BLOCK_SAMPLES):
        yield from (Event(each.time, each.score) for each in spotter.hear(to_float(block)))


def auricle_as_shipped(pcm: Pcm, word: TrainedWord) -> Iterator[Event]:
    """The detector itself; `auricle` gives every candidate, for the sweep."""
    detector = Detector([word])
    for _, block in _blocks(pcm, BLOCK_SAMPLES):
        yield from (Event(each.time, each.score) for each in detector.feed(block))


def open_wake_word(pcm: Pcm) -> Iterator[Event]:
    import openwakeword

    model = openwakeword.Model([str(Path(openwakeword.__file__).parent / "resources/models/alexa_v0.1.onnx")])
    for time_s, block in _blocks(pcm, 1280):
        if (score := max(model.predict(block).values())) > _LOWEST_SCORE_KEPT:
            yield Event(time_s, float(score))


def micro_wake_word(pcm: Pcm) -> Iterator[Event]:
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    model, front_end = MicroWakeWord.from_builtin(Model.ALEXA), MicroWakeWordFeatures()
    for time_s, block in _blocks(pcm, 480):
        for features in front_end.process_streaming(block.tobytes()):
            if (score := model.process_streaming_prob(features) or 0) > _LOWEST_SCORE_KEPT:
                yield Event(time_s, score)


def porcupine(pcm: Pcm, sensitivity: float) -> Iterator[Event]:
    """It gives no scores, so each sensitivity needs a run of its own."""
    import pvporcupine

    engine = pvporcupine.create(keywords=["alexa"], sensitivities=[sensitivity])
    try:
        for time_s, block in _blocks(pcm, engine.frame_length):
            if engine.process(block.tolist()) >= 0:
                yield Event(time_s, 1.0)
    finally:
        engine.delete()
