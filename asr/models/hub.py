"""Fetching files from the Hugging Face hub, the engine's only use of the network."""

import logging
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from asr.errors import AuricleError

# The same weights again in another precision: beside its 3 GB, whisper-large-v3 has 6 GB of model.fp32-*.
_VARIANTS = "model.*.safetensors"
_ANSWER_S = 30

log = logging.getLogger(__name__)


def fetch(repository: str, patterns: Sequence[str]) -> Path:
    """The folder that holds a repository's files. If each pattern is cached already, nothing is asked."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # Faults arrive as exceptions too.
    # Imported late: a cached model starts a sixth of a second sooner without it.
    from huggingface_hub import errors

    try:
        return _cached(repository, patterns) or _download(repository, patterns)
    except AuricleError as error:
        fault = str(error)
    except errors.RepositoryNotFoundError:
        fault = "there is no such model, or it needs `hf auth login`"
    except errors.OfflineModeIsEnabled:
        fault = "it is not in HF_HOME, and HF_HUB_OFFLINE forbids a download"
    except Exception as error:  # The hub's, its HTTP client's and the disk's share no narrower base.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        fault = f"{cause}; check the name and the network, and that HF_HOME is a writable folder with room"
    raise AuricleError(f"cannot fetch {repository} from the Hugging Face hub: {fault}")


def _cached(repository: str, patterns: Sequence[str]) -> Path | None:
    from huggingface_hub import errors, snapshot_download

    try:
        found = snapshot_download(
            repository, allow_patterns=list(patterns), ignore_patterns=_VARIANTS, local_files_only=True
        )
    except errors.LocalEntryNotFoundError:
        return None
    return Path(found) if all(any(Path(found).glob(pattern)) for pattern in patterns) else None


def _download(repository: str, patterns: Sequence[str]) -> Path:
    """File by file, because the threads of `snapshot_download` carry on through Ctrl+C."""
    from huggingface_hub import hf_hub_download, model_info

    info = model_info(repository, timeout=_ANSWER_S)
    offered = [file.rfilename for file in info.siblings or () if not fnmatchcase(file.rfilename, _VARIANTS)]
    names: list[str] = []
    for pattern in patterns:
        if not (matches := [name for name in offered if fnmatchcase(name, pattern)]):
            raise AuricleError(f"it has no {pattern}")
        names += matches
    log.info("Downloading %s from the Hugging Face hub.", repository)
    for name in names:
        hf_hub_download(repository, name, revision=info.sha)
    # Only a request for the branch makes the cache point to this commit, so it comes when all is there.
    return Path(hf_hub_download(repository, names[-1])).parents[names[-1].count("/")]
