"""Writing and reading checkpoints."""

import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from asr.errors import AuricleError
from asr.files import atomic, require_readable

FORMAT_VERSION = 1


def write_checkpoint(path: Path, contents: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        torch.save({**contents, "format_version": FORMAT_VERSION}, scratch)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Tensors and plain values only: a checkpoint can never run code."""
    with path.open("rb") as file:
        try:
            # PyTorch writes checksums but does not read them.
            if damaged := zipfile.ZipFile(file).testzip():
                raise zipfile.BadZipFile(damaged)
            file.seek(0)
            with warnings.catch_warnings(action="ignore"):
                saved = torch.load(file, map_location="cpu", weights_only=True)
            version = int(saved["format_version"])
        except Exception as error:  # Unzipping and unpickling damaged bytes can raise nearly anything.
            raise AuricleError(f"{path}: not an Auricle checkpoint, or a damaged one") from error
    require_readable(version, FORMAT_VERSION, path)
    return saved
