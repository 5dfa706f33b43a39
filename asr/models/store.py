"""The cache of runnable models: built once, under a lock, whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from asr.errors import AuricleError
from asr.files import atomic
from asr.models.architecture import GRAPH_VOCABULARY, SIZES, Precision, graph_archive
from asr.models.checkpoint import Checkpoint, locate
from asr.models.weights import safe_weight_bits, unpack

CACHE_VARIABLE = "AURICLE_CACHE"
DESCRIPTION_FILE = "model.json"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("auricle"))


def prepare(model: str, precision: Precision) -> Path:
    """The folder of runnable graphs for a size, hub name or checkpoint folder.

    A note of which weights the name stood for lets a later call skip both the hub and the hashing.
    """
    note = cache_folder() / "names" / _hash(_identity(locate(model)))
    with writing_cache():
        if note.exists() and (entry := _entry(*note.read_text().split(), precision=precision)).exists():
            return entry
        note.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder() / "lock"):
            checkpoint = Checkpoint.open(model)
            size, digest = checkpoint.size(), checkpoint.digest()
            if not (entry := _entry(size, digest, precision=precision)).exists():
                for abandoned in entry.parent.glob(".partial-*"):
                    shutil.rmtree(abandoned)
                with atomic(entry) as folder:
                    _build(checkpoint, size, digest, precision, folder)
            with atomic(note) as path:
                path.write_text(f"{size} {digest}")
        return entry


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AuricleError(
            f"cannot write to the model cache {cache_folder()} ({error.strerror}): "
            f"set {CACHE_VARIABLE} to a writable folder with room"
        ) from error


def _identity(place: Path | str) -> bytes:
    if isinstance(place, str):
        return place.encode()
    files = sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in place.glob("*.*"))
    return repr((place, files)).encode()


def _entry(size: str, digest: str, *, precision: Precision) -> Path:
    graphs = _hash(graph_archive(size, precision).read_bytes())
    numbers = f"int{safe_weight_bits()}" if precision == Precision.INT8 else precision
    return cache_folder() / "models" / f"{size}-{digest}-{numbers}-{graphs}"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _build(checkpoint: Checkpoint, size: str, digest: str, precision: Precision, folder: Path) -> None:
    unpack(graph_archive(size, precision), folder, checkpoint.tensor, safe_weight_bits())
    shutil.copyfile(checkpoint.folder / "tokenizer.json", folder / "tokenizer.json")
    generation = checkpoint.settings("generation_config.json")
    layers, heads = SIZES[size].decoder_layers, SIZES[size].heads
    upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    description = {
        "digest": digest,
        "multilingual": checkpoint.settings("config.json")["vocab_size"] > GRAPH_VOCABULARY,
        "suppress_tokens": generation.get("suppress_tokens") or [],
        "alignment_heads": [layer * heads + head for layer, head in generation.get("alignment_heads", upper_half)],
    }
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description))
