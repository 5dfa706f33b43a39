"""Finding and reading a Whisper checkpoint in the transformers layout."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from asr.audio.pcm import Floats
from asr.errors import AuricleError
from asr.models import hub
from asr.models.architecture import GRAPH_VOCABULARY, HEAD_WIDTH, SIZES, Architecture, Precision

MODEL_NAMES = ("tiny.en", "base.en", "small.en", "medium.en", *SIZES)

# CTC heads for known checkpoints, each named by the digest of the weights that it was trained on.
SHIPPED_HEADS = Path(__file__).with_name("heads")
# A checkpoint's own head, in its folder.
HEAD_FILE = "ctc.safetensors"

_WEIGHTS = "model*.safetensors"
_FILES = (_WEIGHTS, "config.json", "generation_config.json", "tokenizer.json")


def locate(model: str) -> Path | str:
    """Resolve a size, hub name or folder to a folder or a hub name, touching neither."""
    if model in MODEL_NAMES:
        return f"openai/whisper-{model}"
    if Path(model).is_dir():
        return Path(model).resolve()
    if model.count("/") == 1 and not model.startswith(("/", ".", "~")):
        return model
    raise AuricleError(f"{model}: no such model; give a folder, a hub name or one of {', '.join(MODEL_NAMES)}")


def head_file(place: Path | str, digest: str) -> Path | None:
    """A folder's own CTC head, or else the one that ships for these weights."""
    own = [place / HEAD_FILE] if isinstance(place, Path) else []
    return next(filter(Path.exists, [*own, SHIPPED_HEADS / f"{digest}.safetensors"]), None)


def own_graphs(folder: Path, precision: Precision) -> Path:
    """Where a checkpoint of a shape for which no graphs ship keeps its own."""
    return folder / f"graphs.{precision}.zip"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @classmethod
    def open(cls, model: str) -> Self:
        """Open a size, hub name or folder, downloading it if need be."""
        place = locate(model)
        folder = place if isinstance(place, Path) else hub.fetch(place, _FILES)
        for pattern in _FILES:
            if not any(folder.glob(pattern)):
                raise AuricleError(f"{folder}: not a Whisper checkpoint, as it has no {pattern}")
        return cls(folder)

    def architecture(self) -> Architecture:
        config = self.settings("config.json")
        shape = [config.get(key) for key in ("d_model", "encoder_layers", "decoder_layers", "num_mel_bins")]
        width, *rest = (size if isinstance(size, int) else 0 for size in shape)
        vocabularies = range(GRAPH_VOCABULARY, GRAPH_VOCABULARY + 3)
        if min(width, *rest) < 1 or width % HEAD_WIDTH or config.get("vocab_size") not in vocabularies:
            raise AuricleError(f"{self.folder}: its shape is not one of Whisper's sizes ({', '.join(SIZES)})")
        return Architecture(width, *rest)

    def size(self) -> str:
        """Which of `SIZES` this is, or "custom"."""
        found = self.architecture()
        return next((size for size, architecture in SIZES.items() if architecture == found), "custom")

    def settings(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (ValueError, TypeError) as error:
            raise AuricleError(f"{self.folder / name}: not a JSON object") from error

    def digest(self) -> str:
        """A name for these exact weights."""
        digest = hashlib.sha256()
        for path in self._weight_files():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def tensor(self, name: str) -> Floats:
        """One weight, by its name in `training.networks.whisper`."""
        return read_tensor(self._weight_files(), name)

    def _weight_files(self) -> list[Path]:
        whole = self.folder / "model.safetensors"
        return [whole] if whole.exists() else sorted(self.folder.glob(_WEIGHTS))


def read_tensor(files: Sequence[Path], name: str) -> Floats:
    for path in files:
        with _reading(path) as file:
            if stored := {name, f"model.{name}"} & set(file.keys()):
                return file.get_tensor(stored.pop()).astype(np.float32, copy=False)
    raise AuricleError(f"{files[0]}: its weights lack {name}")


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which fine-tuned weights are often saved)
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            yield file
    except SafetensorError as error:
        raise AuricleError(f"{path}: damaged weights; fetch or copy the file again") from error
