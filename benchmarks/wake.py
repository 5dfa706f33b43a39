"""Misses of "alexa" beside openWakeWord, microWakeWord and Porcupine: `python -m benchmarks.wake --help`."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from asr.audio.files import find_audio
from asr.terminal import run_script
from benchmarks import wake_engines
from benchmarks.common import print_table
from benchmarks.wake_audio import Stream, build_stream
from benchmarks.wake_engines import Event, Pcm
from wakeword.detector import REST_S
from wakeword.word import TrainedWord

ALLOWED_FALSE_ALARMS = 2
_BISECTIONS = 6


def firings(events: Iterable[Event], threshold: float) -> Iterator[float]:
    """When an engine would fire. Every engine rests after firing, so that one sound is one alarm."""
    last_s = -math.inf
    for time_s, score in events:
        if score >= threshold and time_s - last_s > REST_S:
            yield (last_s := time_s)


def fair_threshold(false_events: list[Event]) -> float:
    """The lowest threshold that allows no more false alarms than the benchmark does."""
    for score in sorted({event.score for event in false_events}, reverse=True):
        if len(list(firings(false_events, score))) > ALLOWED_FALSE_ALARMS:
            return math.nextafter(score, math.inf)
    return 0.0


@dataclass(frozen=True)
class Benchmark:
    positives: Stream
    negatives: Stream

    def misses(self, events: Iterable[Event], threshold: float) -> str:
        times_s, windows_s = list(firings(events, threshold)), self.positives.windows_s
        missed = sum(not any(start <= time_s <= end for time_s in times_s) for start, end in windows_s)
        return f"{100 * missed / len(windows_s):.1f} ({missed})"

    def scoring(self, engine: Callable[[Pcm], Iterator[Event]], shipped_threshold: float) -> list[str]:
        true_events, (false_events, cpu) = list(engine(self.positives.pcm)), self._timed(engine)
        alarms = len(list(firings(false_events, shipped_threshold)))
        fair = self.misses(true_events, fair_threshold(false_events))
        return [fair, self.misses(true_events, shipped_threshold), str(alarms), cpu]

    def porcupine(self) -> list[str]:
        alarms, cpu = self._timed(partial(wake_engines.porcupine, sensitivity=0.5))
        low, high = (0.5, 1.0) if len(alarms) <= ALLOWED_FALSE_ALARMS else (0.0, 0.5)
        for _ in range(_BISECTIONS - 1):
            middle = (low + high) / 2
            tried = islice(firings(wake_engines.porcupine(self.negatives.pcm, middle), 1), ALLOWED_FALSE_ALARMS + 1)
            low, high = (middle, high) if len(list(tried)) <= ALLOWED_FALSE_ALARMS else (low, middle)
        fair, shipped = (self.misses(wake_engines.porcupine(self.positives.pcm, each), 1) for each in (low, 0.5))
        return [fair, shipped, str(len(alarms)), cpu]

    def _timed(self, engine: Callable[[Pcm], Iterator[Event]]) -> tuple[list[Event], str]:
        started = time.process_time()
        events = list(engine(self.negatives.pcm))
        return events, f"{(time.process_time() - started) / self.negatives.duration_s:.4f}"


def main(
    positives: Annotated[Path, Option(help='Real recordings of "alexa".')],
    negatives: Annotated[Path, Option(help="LibriSpeech test-clean.")],
    noise: Annotated[Path, Option(help="Noise that no training has heard.")],
    word: Annotated[str, Option(help="Our word: the shipped one, or a trained file.")] = "alexa",
    peers: bool = True,
) -> None:
    """Report misses at the threshold that allows two false alarms, and at each engine's own threshold."""
    ours = TrainedWord.find(word)
    benchmark = Benchmark(
        build_stream(find_audio(positives), noise, (1, 2)), build_stream(find_audio(negatives), noise, (0, 0))
    )
    print(f"{len(benchmark.positives.windows_s)} clips; {benchmark.negatives.duration_s / 3600:.1f} h of negatives\n")

    def rows() -> Iterator[list[str]]:
        swept = benchmark.scoring(partial(wake_engines.auricle, word=ours), ours.card.threshold)
        shipped = benchmark.scoring(partial(wake_engines.auricle_as_shipped, word=ours), 0)
        yield ["Auricle", swept[0], *shipped[1:]]
        if peers:
            yield ["microWakeWord", *benchmark.scoring(wake_engines.micro_wake_word, 0.9)]
            yield ["Porcupine", *benchmark.porcupine()]
            yield ["openWakeWord", *benchmark.scoring(wake_engines.open_wake_word, 0.5)]

    header = [
        "Engine",
        "Miss % at 2 false alarms",
        "Miss % as shipped",
        "False alarms as shipped",
        "CPU s per s",
    ]
    print_table(header, rows())


if __name__ == "__main__":
    run_script(main)
