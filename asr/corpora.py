"""Listing labelled recordings: manifests, and public corpora in their publishers' own layouts."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from asr.audio.files import find_audio
from asr.errors import AuricleError
from asr.tables import PATH, TEXT, Row, read_table

# In a folder that holds several, the first of these is the one to evaluate on.
_MANIFEST_NAMES = ("manifest", "metadata", "test", "validated")
_MANIFEST_SUFFIXES = (".tsv", ".csv", ".jsonl")


@dataclass(frozen=True)
class Recording:
    path: Path
    text: str | None
    speaker: str | None = None


def read_manifest(path: Path) -> list[Recording]:
    """The labelled recordings of a TSV, CSV or JSON-lines file, or of a corpus's folder."""
    if path.is_dir():
        files = {file.name.lower(): file for file in path.iterdir()}
        names = (name + suffix for name in _MANIFEST_NAMES for suffix in _MANIFEST_SUFFIXES)
        if manifest := next((files[name] for name in names if name in files), None):
            return read_manifest(manifest)
        if recordings := [*_librispeech(path), *_kaldi(path)]:
            return recordings
        raise AuricleError(f"{path}: it holds no manifest.tsv, Common Voice test.tsv or LibriSpeech *.trans.txt")
    if path.suffix == ".transcription":
        return _sphinx(path)
    return [Recording(_audio_of(row, path), row.value) for row in read_table(path, PATH, TEXT)]


def read_corpus(folder: Path) -> list[Recording]:
    """Every recording under a corpus's folder, with its text and speaker where an index gives them."""
    paths = find_audio(folder)
    listed = {_place(each.path): each for reader in (_librispeech, _common_voice, _kaldi) for each in reader(folder)}
    # Copies of a corpus often move its audio. A name is then enough, unless two recordings share it.
    namesakes = Counter(place.name for place in listed) | Counter(path.stem for path in paths)
    by_name = {place.name: each for place, each in listed.items() if namesakes[place.name] == 1}
    return [
        replace(listed.get(_place(path)) or by_name.get(path.stem) or Recording(path, None), path=path)
        for path in paths
    ]


def _place(path: Path) -> Path:
    """Without the suffix, as the audio may have been converted since it was listed."""
    return path.parent.resolve() / path.stem


def _audio_of(row: Row, manifest: Path) -> Path:
    """Paths count from the manifest's folder, or from Common Voice's clips/ beside it."""
    name = row.key.replace("\\", "/")
    for path in (manifest.parent / name, manifest.parent / "clips" / name):
        if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises if the "name" is a long sentence)
            return path
    raise AuricleError(
        f"{manifest}, line {row.line}: no audio file {row.key!r}; paths count from the manifest's folder"
    )


def _index(path: Path) -> dict[str, str]:
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    return {key: " ".join(rest) for key, *rest in filter(None, map(str.split, lines))}


def _librispeech(folder: Path) -> Iterator[Recording]:
    for index in sorted(folder.rglob("[!.]*.trans.txt")):
        for name, text in _index(index).items():
            yield Recording(index.with_name(f"{name}.flac"), text, name.split("-")[0])


def _common_voice(folder: Path) -> Iterator[Recording]:
    for index in sorted(folder.rglob("*validated.tsv")):
        if index.name != "invalidated.tsv":
            speakers = {row.key: row.value for row in read_table(index, PATH, ("clientid",))}
            for row in read_table(index, PATH, TEXT):
                yield Recording(index.parent / "clips" / row.key, row.value, speakers[row.key] or None)


def _kaldi(folder: Path) -> Iterator[Recording]:
    for index in sorted(folder.rglob("wav.scp")):
        texts, utt2spk = _index(index.with_name("text")), index.with_name("utt2spk")
        speakers = _index(utt2spk) if utt2spk.exists() else {}
        for name, path in _index(index).items():
            # Paths count from the corpus's root, which is often the folder above the index.
            root = next((each for each in index.resolve().parents if os.path.isfile(each / path)), folder)  # noqa: PTH113
            yield Recording(root / path, texts.get(name), speakers.get(name))


def _sphinx(index: Path) -> list[Recording]:
    """CMU Sphinx's layout, as in AN4: etc/NAME.transcription and NAME.fileids, line for line, and wav/."""
    names, lines = list(_index(index.with_suffix(".fileids"))), index.read_text("utf-8-sig", "replace").splitlines()
    texts = [" ".join(re.sub(r"</?s>|\(\S+\)\s*$", "", line).split()) for line in lines if line.strip()]
    if len(names) != len(texts):
        raise AuricleError(f"{index}: it has {len(texts)} lines, but its .fileids has {len(names)}")
    audio = index.resolve().parents[1] / "wav"
    return [
        Recording(audio / f"{name}.wav", text, Path(name).parent.name or None)
        for name, text in zip(names, texts, strict=True)
    ]
