"""CPU time beside microWakeWord, and delay: `python -m benchmarks.wake_cost --help`."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from asr.audio.files import find_audio
from asr.terminal import run_script
from benchmarks import wake_engines
from benchmarks.common import print_table
from benchmarks.wake import WORDS
from benchmarks.wake_audio import Condition, Stream, build_stream
from wakeword import Detector, Settings
from wakeword.words.listener import BLOCK_SAMPLES

_EVERY = 4  # of test-clean's clips


def listen(detector: Detector, stream: Stream) -> list[float]:
    """When each detection would reach a live program: the stream's time, and the work on its last block."""
    arrivals_s = []
    for _, block in wake_engines.blocks(stream.pcm, BLOCK_SAMPLES):
        started_s = time.perf_counter()
        arrivals_s += [found.time + time.perf_counter() - started_s for found in detector.feed(block)]
    detector.reset()
    return arrivals_s


def delays_s(word: str, stream: Stream) -> Iterator[float]:
    arrivals_s = listen(Detector([word]), stream)
    for (start_s, close_s), end_s in zip(stream.windows_s, stream.ends_s, strict=True):
        yield from [arrival_s - end_s for arrival_s in arrivals_s if start_s <= arrival_s <= close_s][:1]


def main(
    positives: Annotated[Path, Option(help="Picovoice's audio folder, with a folder for each word.")],
    negatives: Annotated[Path, Option(help="LibriSpeech test-clean.")],
    noise: Annotated[Path, Option(help="Noise that no training has heard.")],
) -> None:
    """Time each engine on the same speech, and find how long after a word its detection comes.

    Example: python -m benchmarks.wake_cost --positives audio --negatives test-clean --noise noise
    """
    talk = build_stream(find_audio(negatives)[::_EVERY], Condition(noise), (0, 0))

    def ours(words: Sequence[str], *, verify: bool = True) -> Callable[[], object]:
        detector = Detector(words, Settings(verify=verify))
        return lambda: listen(detector, talk)

    runs = {
        "microWakeWord, alexa": lambda: list(wake_engines.micro_wake_word(talk.pcm)),
        "Porcupine, alexa": lambda: wake_engines.porcupine(talk.pcm, {"alexa": 0.5}),
        "Auricle, alexa": ours(WORDS[:1]),
        "Auricle, alexa, no verifier": ours(WORDS[:1], verify=False),
        "Auricle, all six words": ours(WORDS),
    }
    costs = {}
    for name, run in runs.items():
        started_s = time.process_time()
        run()
        costs[name] = (time.process_time() - started_s) / talk.duration_s
    peer = next(iter(costs.values()))
    rows = ([name, f"{cost:.5f}", f"{cost / peer:.2f}"] for name, cost in costs.items())
    print_table([f"On {talk.duration_s / 3600:.1f} h of speech", "CPU s per s", "Against microWakeWord"], rows)

    streams = {word: build_stream(find_audio(positives / word)[::_EVERY], Condition(noise)) for word in WORDS}
    delays = [delay_s for word, stream in streams.items() for delay_s in delays_s(word, stream)]
    median, late = 1000 * np.percentile(delays, [50, 95])
    print(f"Delay from the word's end, over {len(delays)} detections: median {median:.0f} ms, 95% within {late:.0f} ms")


if __name__ == "__main__":
    run_script(main)
