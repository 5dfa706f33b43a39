"""Wake words: `wakeword.Detector(["alexa"]).feed(samples)`."""

from wakeword.detector import Detector
from wakeword.spotter import Detection

__all__ = ["Detection", "Detector"]
