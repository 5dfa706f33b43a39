"""The cache of runnable models: built once, under a lock, whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from asr.audio.pcm import Floats
from asr.errors import AuricleError
from asr.files import atomic
from asr.models.architecture import GRAPH_VOCABULARY, SIZES, Precision, graph_archive
from asr.models.checkpoint import Checkpoint, head_file, locate, own_graphs, read_tensor
from asr.models.weights import HEAD_PREFIX, safe_weight_bits, unpack

CACHE_VARIABLE = "AURICLE_CACHE"
DESCRIPTION_FILE = "model.json"
# A checkpoint's folder may say what padding it was trained with; otherwise that is measured, and kept in the entry.
SINKS_FILE = "sinks.json"


@dataclass(frozen=True)
class Cached:
    """One runnable model in the cache."""

    source: str  # the hub name or folder that it was first built from
    digest: str
    precision: str
    has_head: bool
    size_bytes: int
    folder: Path


@dataclass(frozen=True)
class _Recipe:
    """All that goes into an entry, and so into its name."""

    size: str
    digest: str
    precision: Precision
    graphs: Path
    head: Path | None

    @classmethod
    def of(cls, place: Path | str, size: str, digest: str, *, precision: Precision) -> Self:
        """A folder's own graphs come before the shipped ones."""
        graphs = [*([own_graphs(place, precision)] if isinstance(place, Path) else []), graph_archive(size, precision)]
        if not (archive := next(filter(Path.exists, graphs), None)):
            raise AuricleError(
                f"{place}: its shape is not one of Whisper's sizes ({', '.join(SIZES)}); "
                "give it graphs of its own with `asr export`"
            )
        return cls(size, digest, precision, archive, head_file(place, digest))

    def entry(self) -> Path:
        parts = _hash(b"".join(path.read_bytes() for path in (self.graphs, self.head) if path))
        numbers = f"int{safe_weight_bits()}" if self.precision == Precision.INT8 else self.precision
        return cache_folder() / "models" / f"{self.size}-{self.digest}-{numbers}-{parts}"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("auricle"))


def prepare(model: str, precision: Precision) -> Path:
    """The folder of runnable graphs for a size, hub name or checkpoint folder.

    A note of which weights the name stood for lets a later call skip both the hub and the hashing.
    """
    place = locate(model)
    note = _note(place)
    with writing_cache():
        if note.exists():
            entry = _Recipe.of(place, *note.read_text().split(), precision=precision).entry()
            if entry.exists():
                return entry
        note.parent.mkdir(parents=True, exist_ok=True)
        with _lock():
            checkpoint = Checkpoint.open(model)
            recipe = _Recipe.of(place, checkpoint.size(), checkpoint.digest(), precision=precision)
            if not (entry := recipe.entry()).exists():
                for abandoned in entry.parent.glob(".partial-*"):
                    shutil.rmtree(abandoned)
                with atomic(entry) as folder:
                    _build(checkpoint, str(place), recipe, folder)
            with atomic(note) as path:
                path.write_text(f"{recipe.size} {recipe.digest}")
        return entry


def cached() -> list[Cached]:
    """Every model in the cache, those built by other releases too."""
    found = []
    for path in sorted(cache_folder().glob(f"models/[!.]*/{DESCRIPTION_FILE}")):
        folder, description = path.parent, json.loads(path.read_bytes())
        size, digest, precision, _ = folder.name.rsplit("-", 3)
        size_bytes = sum(file.stat().st_size for file in folder.iterdir())
        source, has_head = description.get("source", size), description.get("has_head", False)
        found.append(Cached(source, digest, precision, has_head, size_bytes, folder))
    return found


def remove(model: str) -> list[Cached]:
    """Delete, and return, what was built from a size, hub name, folder or digest. The checkpoint itself stays."""
    doomed = [each for each in cached() if model in (each.source, each.digest)]
    if not doomed:
        place = locate(model)
        digests = _note(place).read_text().split()[1:] if _note(place).exists() else []
        doomed = [each for each in cached() if each.source == str(place)]
        doomed = doomed or [each for each in cached() if each.digest in digests]
    if not doomed:
        raise AuricleError(f"{model}: it is not in the cache")
    with writing_cache(), _lock():
        for each in doomed:
            # Renamed first, so that an interrupted removal leaves nothing that looks whole.
            shutil.rmtree(each.folder.rename(each.folder.with_name(f".partial-{each.folder.name}")))
    return doomed


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AuricleError(
            f"cannot write to the model cache {cache_folder()} ({error.strerror}): "
            f"set {CACHE_VARIABLE} to a writable folder with room"
        ) from error


def _lock() -> AbstractContextManager[object]:
    from filelock import FileLock  # Imported late: it brings in asyncio, which a cached model should not wait for.

    return FileLock(cache_folder() / "lock")


def _note(place: Path | str) -> Path:
    identity = str(place)
    if isinstance(place, Path):
        identity += repr(
            sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in place.glob("*.*"))
        )
    return cache_folder() / "names" / _hash(os.fsencode(identity))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _build(checkpoint: Checkpoint, source: str, recipe: _Recipe, folder: Path) -> None:
    def tensor(name: str) -> Floats:
        if recipe.head and name.startswith(HEAD_PREFIX):
            return read_tensor([recipe.head], name.removeprefix(HEAD_PREFIX))
        return checkpoint.tensor(name)

    unpack(recipe.graphs, folder, tensor, safe_weight_bits(), with_head=bool(recipe.head))
    shutil.copyfile(checkpoint.folder / "tokenizer.json", folder / "tokenizer.json")
    if (checkpoint.folder / SINKS_FILE).exists():
        shutil.copyfile(checkpoint.folder / SINKS_FILE, folder / SINKS_FILE)
    generation, architecture = checkpoint.settings("generation_config.json"), checkpoint.architecture()
    layers, heads = architecture.decoder_layers, architecture.heads
    upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    description = {
        "source": source,
        "digest": recipe.digest,
        "has_head": bool(recipe.head),
        "multilingual": checkpoint.settings("config.json")["vocab_size"] > GRAPH_VOCABULARY,
        "ctc_weight": generation.get("ctc_weight"),
        "suppress_tokens": generation.get("suppress_tokens") or [],
        "alignment_heads": [layer * heads + head for layer, head in generation.get("alignment_heads", upper_half)],
    }
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description))
