"""Misses of six words beside Porcupine, openWakeWord and microWakeWord: `python -m benchmarks.wake --help`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from asr.audio.files import find_audio
from asr.terminal import run_script
from benchmarks import wake_engines
from benchmarks.common import print_table
from benchmarks.wake_audio import Condition, Stream, build_stream, reverberant_room, through_8_khz
from benchmarks.wake_engines import Pcm
from wakeword import Word
from wakeword.evaluation import Curve, Event, plot
from wakeword.phonetics.phrase import Phrase
from wakeword.words import shipped
from wakeword.words.evidence import DEFAULT_SENSITIVITY

WORDS = ("alexa", "computer", "jarvis", "smart mirror", "snowboy", "view glass")
ALLOWED_FALSE_ALARMS = 2
_BISECTIONS = 5
_PORCUPINE_DEFAULT = 0.5


@dataclass(frozen=True)
class Outcome:
    """One engine on one word."""

    fair: Callable[[Stream], float]  # the percentage of a stream missed where two false alarms are allowed
    missed: float
    missed_as_shipped: float
    alarms_as_shipped: int
    curve: Curve | None = None


def _best_scores(events: Iterable[Event], stream: Stream) -> list[float]:
    found = list(events)
    return [
        max((e.score for e in found if start <= e.time_s <= end), default=-math.inf) for start, end in stream.windows_s
    ]


def _missed(scores: Sequence[float], threshold: float) -> float:
    return 100 * float(np.mean(np.less(scores, threshold)))


def scoring(engine: Callable[[Pcm], Iterable[Event]], own: float, said: Stream, unsaid: Stream) -> Outcome:
    curve = Curve(_best_scores(engine(said.pcm), said), [list(engine(unsaid.pcm))], unsaid.duration_s / 3600)
    threshold = curve.threshold_for(ALLOWED_FALSE_ALARMS)
    return Outcome(
        lambda stream: _missed(_best_scores(engine(stream.pcm), stream), threshold),
        _missed(curve.positives, threshold),
        _missed(curve.positives, own),
        curve.alarms(own),
        curve,
    )


def porcupine(said: dict[str, Stream], unsaid: Stream) -> dict[str, Outcome]:
    """Each word's sensitivity is bisected; the first try is the default."""

    def missed(word: str, sensitivity: float, stream: Stream) -> float:
        return _missed(_best_scores(wake_engines.porcupine(stream.pcm, {word: sensitivity})[word], stream), 1)

    lowest, tries = dict.fromkeys(said, 0.0), []
    for halving in range(_BISECTIONS):
        tried = {word: low + _PORCUPINE_DEFAULT / 2**halving for word, low in lowest.items()}
        tries.append(
            {w: Curve([], [each], 0).alarms(1) for w, each in wake_engines.porcupine(unsaid.pcm, tried).items()}
        )
        lowest |= {word: tried[word] for word, alarms in tries[-1].items() if alarms <= ALLOWED_FALSE_ALARMS}
    return {
        word: Outcome(
            partial(missed, word, lowest[word]),
            missed(word, lowest[word], stream),
            missed(word, _PORCUPINE_DEFAULT, stream),
            tries[0][word],
        )
        for word, stream in said.items()
    }


def _rows(
    outcomes: dict[str, dict[str, Outcome]], cell: Callable[[Outcome], float], digits: int
) -> Iterator[list[str]]:
    for engine, by_word in outcomes.items():
        cells = [cell(each) for each in by_word.values()]
        overall = (np.mean(cells) if digits else sum(cells)) if len(cells) == len(WORDS) else None
        texts = (f"{cell(by_word[word]):.{digits}f}" if word in by_word else "" for word in WORDS)
        yield [engine, *texts, "" if overall is None else f"{overall:.{digits}f}"]


def main(
    positives: Annotated[Path, Option(help="Picovoice's audio folder, with a folder for each word.")],
    negatives: Annotated[Path, Option(help="LibriSpeech test-clean.")],
    noise: Annotated[Path, Option(help="Noise that no training has heard.")],
    music: Annotated[Path, Option(help="Music, likewise.")],
    talk: Annotated[Path, Option(help="Speech to talk over the word: LibriSpeech test-other.")],
    trained: Annotated[Path, Option(help="A folder with alexa.onnx, smart_mirror.onnx and so on.")],
    curves: Path = Path("docs/images/wake-curves.png"),
    peers: bool = True,
) -> None:
    """Report misses at the threshold that allows two false alarms, and at each engine's own threshold.

    Example: python -m benchmarks.wake --positives P --negatives N --noise E --music M --talk T --trained W
    """
    usual, own = Condition(noise), 1 - DEFAULT_SENSITIVITY
    said = {word: build_stream(find_audio(positives / word), usual) for word in WORDS}
    unsaid = build_stream(find_audio(negatives), usual, (0, 0))
    print(
        f"{sum(len(each.windows_s) for each in said.values())} clips; {unsaid.duration_s / 3600:.1f} h of negatives\n"
    )

    files = {word: Word.open(trained / f"{word.replace(' ', '_')}.onnx") for word in WORDS}
    typed = {word: Word(shipped.typed_card(Phrase.parse(word)), shipped.listener()) for word in WORDS}
    outcomes = {
        f"Auricle, {name}": {
            word: scoring(partial(wake_engines.auricle, word=words[word], verify=verify), own, said[word], unsaid)
            for word in WORDS
        }
        for name, words, verify in (("trained", files, True), ("typed", typed, True), ("no verifier", files, False))
    }
    if peers:
        outcomes["Porcupine"] = porcupine(said, unsaid)
        outcomes["openWakeWord"] = {"alexa": scoring(wake_engines.open_wake_word, 0.5, said["alexa"], unsaid)}
        outcomes["microWakeWord"] = {"alexa": scoring(wake_engines.micro_wake_word, 0.9, said["alexa"], unsaid)}
    print_table(["Miss % at 2 false alarms", *WORDS, "mean"], _rows(outcomes, lambda each: each.missed, 1))
    print_table(["Miss % as shipped", *WORDS, "mean"], _rows(outcomes, lambda each: each.missed_as_shipped, 1))
    print_table(["False alarms as shipped", *WORDS, "all"], _rows(outcomes, lambda each: each.alarms_as_shipped, 0))
    lines = {
        w: {name: curve for name, each in outcomes.items() if w in each and (curve := each[w].curve)} for w in WORDS
    }
    plot(lines, curves, most_alarms=10)

    conditions = {
        "noise at 0 dB": replace(usual, below_db=0),
        "reverberant room": replace(usual, room=reverberant_room()),
        "-50 dBFS": replace(usual, peaks_db=(-50, -50)),
        "8 kHz": replace(usual, channel=through_8_khz),
        "music": replace(usual, noise=music),
        "another talker": replace(usual, noise=talk),
    }
    streams = [build_stream(find_audio(positives / "alexa"), condition) for condition in conditions.values()]
    rows = ([name, *(f"{each['alexa'].fair(stream):.1f}" for stream in streams)] for name, each in outcomes.items())
    print_table(['Miss % of "alexa"', *conditions], rows)


if __name__ == "__main__":
    run_script(main)
