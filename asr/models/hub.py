"""Fetching files from the Hugging Face hub, the engine's only use of the network."""

import os
from collections.abc import Sequence
from pathlib import Path

from asr.errors import AuricleError


def fetch(repository: str, patterns: Sequence[str]) -> Path:
    """The folder that holds a repository's files. If each pattern is cached already, nothing is asked."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # Imported late: a cached model starts a sixth of a second sooner without it.
    from huggingface_hub import snapshot_download

    def download(*, offline: bool) -> Path | None:
        folder = Path(snapshot_download(repository, allow_patterns=list(patterns), local_files_only=offline))
        return folder if all(any(folder.glob(pattern)) for pattern in patterns) else None

    cause = f"it lacks one of {', '.join(patterns)}"
    for offline in (True, False):
        try:
            if folder := download(offline=offline):
                return folder
        except Exception as error:  # The hub's, its HTTP client's and the disk's share no narrower base.
            if not offline:
                cause = str(error).strip().partition("\n")[0].rstrip(".")
    raise AuricleError(
        f"cannot fetch {repository} from the Hugging Face hub ({cause}): check the name and the network, "
        "and that HF_HOME is a writable folder"
    )
