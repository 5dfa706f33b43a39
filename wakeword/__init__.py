"""Wake words: `wakeword.Detector(["alexa", "hey marvin"]).feed(samples)`."""

from wakeword.assistant import Assistant, Command
from wakeword.detector import Detector, Settings
from wakeword.stages.judge import Candidate, Detection
from wakeword.words.word import Word

__all__ = ["Assistant", "Candidate", "Command", "Detection", "Detector", "Settings", "Word"]
