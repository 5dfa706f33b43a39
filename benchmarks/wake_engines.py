"""Each wake-word engine behind one interface, on one thread."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr.audio.pcm import SAMPLE_RATE, to_float
from wakeword import Word
from wakeword.evaluation import Event, events
from wakeword.words.listener import BLOCK_SAMPLES

Pcm: TypeAlias = NDArray[np.int16]

_LOWEST_SCORE_KEPT = 0.01


def blocks(pcm: Pcm, size: int) -> Iterator[tuple[float, Pcm]]:
    """Each block, with the time of its end."""
    return ((end / SAMPLE_RATE, pcm[end - size : end]) for end in range(size, len(pcm) + 1, size))


def auricle(pcm: Pcm, word: Word, *, verify: bool = True) -> Iterator[Event]:
    return events(word, (to_float(block) for _, block in blocks(pcm, BLOCK_SAMPLES)), verify=verify)


def open_wake_word(pcm: Pcm) -> Iterator[Event]:
    import openwakeword

    model = openwakeword.Model([str(Path(openwakeword.__file__).parent / "resources/models/alexa_v0.1.onnx")])
    for time_s, block in blocks(pcm, 1280):
        if (score := max(model.predict(block).values())) > _LOWEST_SCORE_KEPT:
            yield Event(time_s, float(score))


def micro_wake_word(pcm: Pcm) -> Iterator[Event]:
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    model, front_end = MicroWakeWord.from_builtin(Model.ALEXA), MicroWakeWordFeatures()
    for time_s, block in blocks(pcm, 480):
        for features in front_end.process_streaming(block.tobytes()):
            if (score := model.process_streaming_prob(features) or 0) > _LOWEST_SCORE_KEPT:
                yield Event(time_s, score)


def porcupine(pcm: Pcm, sensitivities: Mapping[str, float]) -> dict[str, list[Event]]:
    """It gives no scores, so each sensitivity needs a run of its own."""
    import pvporcupine

    words = list(sensitivities)
    paths = {
        path.stem.rpartition("_")[0]: str(path) for path in Path(pvporcupine.KEYWORD_PATHS["alexa"]).parent.iterdir()
    }
    engine = pvporcupine.create(keyword_paths=[paths[word] for word in words], sensitivities=[*sensitivities.values()])
    found: dict[str, list[Event]] = {word: [] for word in words}
    for time_s, block in blocks(pcm, engine.frame_length):
        if (index := engine.process(block.tolist())) >= 0:
            found[words[index]].append(Event(time_s, 1.0))
    engine.delete()
    return found
