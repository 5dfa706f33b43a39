"""The one loaded recognizer behind every connection."""

from pathlib import Path
from threading import Semaphore

from asr.audio.files import read_audio
from asr.recognizer.options import Options
from asr.recognizer.recognizer import Recognizer
from asr.recognizer.sinks import PROBE_SPEECH
from asr.runtime import usable_cores
from asr.serving.limits import Limits, Room


class Engine:
    """Loads and runs every model that a request could reach, so that no request waits for one."""

    def __init__(self, recognizer: Recognizer, limits: Limits) -> None:
        self.recognizer, self.limits = recognizer, limits
        self.name = Path(recognizer.models.name).name  # Clients are not told where a model's folder is.
        self.languages = list(recognizer.models.get(english=False).tokens.languages)
        self.streams = Room(limits.streams, "live streams")
        # Live streams take turns to compute, which bounds the memory that they need together.
        self.turns = Semaphore(2 * usable_cores())
        speech = read_audio(PROBE_SPEECH)[:48_000]
        for language in ("en", self.languages[0]):
            recognizer.transcribe(speech, Options(language))
