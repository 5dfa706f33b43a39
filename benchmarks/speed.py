"""Every feature's speed beside faster-whisper's, in one table: `python -m benchmarks.speed --help`."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE, to_samples, write_wav
from asr.corpora import Recording, read_manifest
from asr.terminal import run_script
from benchmarks.built_audio import chapters
from benchmarks.common import loops, print_table, word_error_percent
from benchmarks.speed_cases import Cell, Clip, Feature, Length, Route, Run

_MODELS = ("tiny.en", "base.en", "small.en", "large-v3-turbo")
_CHAPTER_SENTENCES = 8
_WARM_UP_S, _BRIEF_S = 2, 5
_HEADER = (
    *("Model", "Threads", "Feature", "Audio", "Through", "Times real time", "faster-whisper's", "Ratio"),
    "WER % or peak MB: ours, theirs",
)


def _sample(recordings: Sequence[Recording], count: int, *, brief: bool) -> list[Clip]:
    """At random, and if `brief`, from those of about five seconds."""
    shuffled = (recordings[index] for index in np.random.default_rng(0).permutation(len(recordings)))
    clips = (Clip(each.path, read_audio(each.path), each.text or "") for each in shuffled)
    return [*islice((clip for clip in clips if not brief or round(len(clip.samples) / SAMPLE_RATE) == _BRIEF_S), count)]


def _long(recordings: Sequence[Recording], minutes: float, path: Path) -> Clip:
    """The openings of chapters, one after another, and round again if they run out."""
    parts, texts = [], []
    for each in cycle(each for chapter in chapters(recordings) for each in chapter[:_CHAPTER_SENTENCES]):
        parts.append(read_audio(each.path))
        texts.append(each.text or "")
        if sum(map(len, parts)) >= to_samples(60 * minutes):
            break
    write_wav(path, samples := np.concatenate(parts))
    return Clip(path, samples, " ".join(texts))


def _row(cell: Cell, clips: Sequence[Clip], peer_model: str) -> list[object]:
    if cell.route == Route.PYTHON:
        warm_up = clips[0]._replace(samples=clips[0].samples[: to_samples(_WARM_UP_S)])
        cell.ours(warm_up)
        cell.theirs(warm_up, peer_model)
    # The engines take turns, so that a slow spell of the machine falls on both alike.
    turns = [(clip, cell.ours(clip), cell.theirs(clip, peer_model)) for clip in clips]
    # A loop costs faster-whisper several times what a clip does, which would flatter us.
    turns = [turn for turn in turns if not (turn[2] and loops(turn[2].text))] or turns
    clips, *sides = zip(*turns, strict=True)
    engines = [runs for runs in sides if all(runs)]
    audio_s = sum(len(clip.samples) for clip in clips) / SAMPLE_RATE
    ours, *theirs = (audio_s / sum(run.seconds for run in runs) for runs in engines)
    compared = [f"{theirs[0]:.1f}", f"{ours / theirs[0]:.2f}x"] if theirs else ["", ""]
    model = cell.model if peer_model == cell.model else f"{cell.model} against {peer_model}"
    audio = f"{len(clips)} x {audio_s / len(clips):.0f} s"
    notes = ", ".join(_note(cell, clips, runs) for runs in engines)
    return [model, cell.threads, cell.feature, audio, cell.route, f"{ours:.1f}", *compared, notes]


def _note(cell: Cell, clips: Sequence[Clip], runs: Sequence[Run]) -> str:
    if cell.route == Route.COMMAND:
        return f"{max(run.peak_mb or 0 for run in runs):.0f} MB"
    if cell.feature in (Feature.TRANSLATE, Feature.WAKE):
        return "-"
    return f"{word_error_percent([clip.text for clip in clips], [run.text for run in runs]):.2f}"


def main(
    words: Annotated[Path, Option(help="A manifest of single words.")],
    sentences: Annotated[Path, Option(help="A LibriSpeech folder, from which the long recording is joined too.")],
    french: Annotated[Path, Option(help="A manifest of French sentences, for translation.")],
    model: list[str] | None = None,
    threads: list[int] | None = None,
    feature: list[Feature] | None = None,
    length: list[Length] | None = None,
    route: list[Route] | None = None,
    clips: Annotated[int, Option(help="How many words or sentences a cell has through Python.")] = 100,
    commands: Annotated[int, Option(help="And through the command, which starts once for each.")] = 5,
    minutes: Annotated[float, Option(help="The length of the long recording.")] = 60,
    peer_model: Annotated[str | None, Option(help="By default, the same as ours.")] = None,
) -> None:
    """Time every combination, or those chosen: each option that names one may be given several times.

    Example: python -m benchmarks.speed --words commands --sentences test-clean --french french --model base.en
    """
    cells = [
        Cell(*each)
        for each in product(model or _MODELS, threads or (1, 2), feature or Feature, length or Length, route or Route)
    ]
    manifests = {path: read_manifest(path) for path in (words, sentences, french)}

    def rows(folder: Path) -> Iterator[list[object]]:
        for cell in (cell for cell in cells if cell.exists):
            english = words if cell.length == Length.WORD else sentences
            if cell.feature == Feature.TRANSLATE and cell.length == Length.WORD:
                continue
            recordings = manifests[french if cell.feature == Feature.TRANSLATE else english]
            if cell.length == Length.LONG:
                audio = [_long(recordings, minutes, folder / "long.wav")]
            elif cell.route == Route.PYTHON:
                audio = _sample(recordings, clips, brief=False)
            else:
                audio = _sample(recordings, commands, brief=cell.length == Length.SENTENCE)
            yield _row(cell, audio, peer_model or cell.model)

    with tempfile.TemporaryDirectory() as folder:
        print_table(_HEADER, rows(Path(folder)))


if __name__ == "__main__":
    run_script(main)
