"""Offline speech recognition: `asr.load("base.en").transcribe("talk.mp3").text`."""

from asr.audio.files import AudioFile, read_audio
from asr.audio.microphone import Microphone
from asr.errors import AuricleError
from asr.live import Caption, Stream
from asr.recognizer.options import Options
from asr.recognizer.recognizer import Recognizer, load
from asr.transcript import Alternative, Passage, Segment, Transcript, Word

__all__ = [
    "Alternative",
    "AudioFile",
    "AuricleError",
    "Caption",
    "Microphone",
    "Options",
    "Passage",
    "Recognizer",
    "Segment",
    "Stream",
    "Transcript",
    "Word",
    "load",
    "read_audio",
]
