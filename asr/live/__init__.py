"""Recognition while the speaker is still speaking."""

from asr.live.stream import END_SILENCE_S, Caption, Stream

__all__ = ["END_SILENCE_S", "Caption", "Stream"]
