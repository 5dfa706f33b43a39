"""faster-whisper at its fastest. As a command it imports nothing of ours, so that its process is timed fairly.

`python -m benchmarks.peer FOLDER THREADS SETTINGS FILE...`, where the settings are a JSON object.
"""

import json
import sys
from typing import Any

_BATCH_SIZE = 8


class Peer:
    """Greedy unless told otherwise, with no timestamps and no second tries at higher temperatures."""

    def __init__(self, folder: str, threads: int) -> None:
        from faster_whisper import BatchedInferencePipeline, WhisperModel

        self._model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=threads)
        self._batched = BatchedInferencePipeline(self._model)

    def transcribe(self, audio: Any, *, batched: bool = False, **settings: Any) -> str:
        settings = {"beam_size": 1, "temperature": 0, "without_timestamps": True} | settings
        if batched:
            segments, _ = self._batched.transcribe(audio, batch_size=_BATCH_SIZE, **settings)
        else:
            segments, _ = self._model.transcribe(audio, **settings)
        return "".join(segment.text for segment in segments).strip()


if __name__ == "__main__":
    _, place, count, given, *paths = sys.argv
    peer = Peer(place, int(count))
    for path in paths:
        print(peer.transcribe(path, **json.loads(given)))
