"""Listing the utterances of public speech corpora, each in its publisher's own layout."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from asr.audio.files import find_audio


@dataclass(frozen=True)
class Utterance:
    path: Path
    speaker: str
    text: str | None


def read_corpus(folder: Path) -> list[Utterance]:
    """Every recording under `folder`, with its text where a LibriSpeech, Common Voice or Kaldi index has it."""
    known = {
        utterance.path.stem: utterance
        for reader in (_librispeech, _common_voice, _kaldi)
        for utterance in reader(folder)
    }
    return [
        Utterance(path, entry.speaker, entry.text)
        if (entry := known.get(path.stem))
        else Utterance(path, path.stem, None)
        for path in find_audio(folder)
    ]


def _rows(path: Path) -> dict[str, str]:
    lines = path.read_text("utf-8").splitlines()
    return {key: " ".join(rest) for key, *rest in filter(None, map(str.split, lines))}


def _librispeech(folder: Path) -> Iterator[Utterance]:
    for index in sorted(folder.rglob("[!.]*.trans.txt")):
        for name, text in _rows(index).items():
            yield Utterance(index.with_name(f"{name}.flac"), name.split("-")[0], text)


def _common_voice(folder: Path) -> Iterator[Utterance]:
    for index in sorted(folder.rglob("[!.]*.tsv")):
        with index.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                if {"client_id", "path", "sentence"} <= row.keys():
                    misread = int(row.get("down_votes") or 0) > int(row.get("up_votes") or 0)
                    text = None if misread else row["sentence"]
                    yield Utterance(
                        index.parent / "clips" / row["path"], row["client_id"] or row["path"], text
                    )


def _kaldi(folder: Path) -> Iterator[Utterance]:
    for index in sorted(folder.rglob("wav.scp")):
        texts, speakers = _rows(index.with_name("text")), _rows(index.with_name("utt2spk"))
        for name, path in _rows(index).items():
            yield Utterance(folder / path, speakers[name], texts[name])
