"""Word times, noise, joined chapters and hotwords: `python -m benchmarks.trust --help`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import asr
from asr.audio.files import read_audio
from asr.corpora import Recording, read_manifest
from asr.terminal import run_script
from benchmarks.built_audio import chapters, excerpts, placed, start_errors
from benchmarks.common import print_table, word_error_percent
from benchmarks.names import count_errors, rare_names

_WORDS_IN_A_ROW = 8
_CHAPTER_SENTENCES = 20
_LISTED_NAMES = 100


def _times(recognizer: asr.Recognizer, words: Sequence[Recording]) -> list[str]:
    random, errors_s = np.random.default_rng(0), []
    for indices in np.array_split(random.permutation(len(words)), len(words) // _WORDS_IN_A_ROW):
        audio, starts_s = placed([read_audio(words[index].path) for index in indices], random)
        errors_s += start_errors(recognizer.transcribe(audio), [words[each].text or "" for each in indices], starts_s)
    within = np.mean(np.abs(errors_s).round(3) <= 0.1)
    return ["Word starts within 100 ms", f"{within:.1%} of {len(errors_s)} matched words, of {len(words)} said"]


def _noise(recognizer: asr.Recognizer, folder: Path) -> list[str]:
    texts = [recognizer.transcribe(clip).text for clip in excerpts(folder)]
    return [
        f"Clips of {folder.name} that get a word",
        f"{sum(map(bool, texts))} of {len(texts)} {[*filter(None, texts)]}",
    ]


def _joined(recognizer: asr.Recognizer, recordings: Sequence[Recording], count: int) -> list[str]:
    every = chapters(recordings)
    references, singly, joined = [], [], []
    for index in np.random.default_rng(0).permutation(len(every))[:count]:
        sentences = every[index][:_CHAPTER_SENTENCES]
        clips = [read_audio(each.path) for each in sentences]
        references.append(" ".join(each.text or "" for each in sentences))
        singly.append(" ".join(recognizer.transcribe(clip).text for clip in clips))
        joined.append(recognizer.transcribe(np.concatenate(clips)).text)
    rates = (f"{word_error_percent(references, texts):.2f}" for texts in (singly, joined))
    return ["WER % by sentence, and joined", f"{', '.join(rates)} ({len(' '.join(references).split())} words)"]


def _hotwords(
    recognizer: asr.Recognizer, recordings: Sequence[Recording], dictionary: Path, count: int
) -> list[list[str]]:
    """One list serves all the sentences: half hold a name from it, and half hold none."""
    random, common = np.random.default_rng(0), set(dictionary.read_text("utf-8").split())
    names = rare_names([each.text or "" for each in recordings], common, recognizer.models.get(english=True).tokens)
    listed = random.permutation(names)[:_LISTED_NAMES].tolist()
    named = np.array([bool(set((each.text or "").title().split()) & set(listed)) for each in recordings])
    chosen = [
        recordings[at] for kind in (named, ~named) for at in random.permutation(np.flatnonzero(kind))[: count // 2]
    ]
    rows = []
    for hotwords in (listed[:0], listed):
        texts = [recognizer.transcribe(each.path, asr.Options(hotwords=hotwords)).text for each in chosen]
        errors = count_errors([each.text or "" for each in chosen], texts, listed)
        result = (
            f"{errors.on_names} of {errors.names} names wrong; {errors.elsewhere} errors in {errors.others} other words"
        )
        rows.append([f"{len(hotwords)} hotwords", result])
    return rows


def main(
    words: Annotated[Path | None, typer.Option(help="A manifest of single words, for word times.")] = None,
    noise: Annotated[list[Path] | None, typer.Option(help="A folder of recordings without speech.")] = None,
    librispeech: Annotated[Path | None, typer.Option(help="For joined chapters and hotwords.")] = None,
    dictionary: Annotated[Path | None, typer.Option(help="A spelling list, by which rare names are found.")] = None,
    chapter_count: int = 12,
    hotword_sentences: int = 200,
    model: str = "auto",
) -> None:
    """Measure whatever the given data allows.

    Example: python -m benchmarks.trust --words commands-120 --noise ESC-10-fold-1
    """
    recognizer = asr.load(model, threads=1, device="cpu")
    rows = [_times(recognizer, read_manifest(words))] if words else []
    rows += [_noise(recognizer, folder) for folder in noise or ()]
    if librispeech and chapter_count:
        rows.append(_joined(recognizer, read_manifest(librispeech), chapter_count))
    if librispeech and dictionary:
        rows += _hotwords(recognizer, read_manifest(librispeech), dictionary, hotword_sentences)
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    run_script(main)
