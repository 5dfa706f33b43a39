"""Wake words over Wyoming."""

from collections.abc import Sequence

from wyoming import wake
from wyoming.event import Event, Eventable
from wyoming.info import Info, WakeModel, WakeProgram

from asr.audio.pcm import Samples
from asr.errors import AuricleError
from asr.recognizer.tokens import ENGLISH
from asr.serving.wyoming.session import Session, artifact, strings
from wakeword import Detection, Detector, Settings, Word


class Offer:
    """The words that a server offers. They are loaded once, so a connection costs only a detector's state."""

    def __init__(self, words: Sequence[Word], settings: Settings) -> None:
        Detector(words, settings)  # This loads the verifier, and refuses words that clash.
        self.settings, self.words = settings, {_key(word.name): word for word in words}
        models = [_model(word) for word in self.words.values()]
        self.info = Info(wake=[WakeProgram(**artifact("auricle-wakeword", "Offline wake words"), models=models)])


class WakeSession(Session):
    def __init__(self, offer: Offer) -> None:
        super().__init__(offer.info)
        self._offer = offer
        self._requested: dict[str, str] = {}  # each word's key, and the client's spelling of it

    def request(self, event: Event) -> None:
        """Names are only looked up among the words on offer, so none can be a path."""
        self._requested = {_key(name): name for name in strings(event, "names")}
        if not self._requested.keys() <= self._offer.words.keys():
            raise AuricleError(f"unknown wake word: this server offers {', '.join(self._offer.words)}")

    def begin(self) -> None:
        words = [self._offer.words[key] for key in self._requested or self._offer.words]
        self._detector, self._fired = Detector(words, self._offer.settings), False
        self.patience_s = 3600.0  # A muted satellite keeps its stream open and sends nothing.

    def hear(self, samples: Samples, timestamp_ms: object) -> list[Eventable]:
        return self._report(self._detector.feed(samples), timestamp_ms)

    def end(self, samples: Samples) -> list[Eventable]:
        events = self._report([*self._detector.feed(samples), *self._detector.flush()], None)
        return events if self._fired else [wake.NotDetected()]

    def _report(self, detections: list[Detection], timestamp_ms: object) -> list[Eventable]:
        self._fired |= bool(detections)
        return [
            wake.Detection(
                self._requested.get(_key(each.word), each.word),
                timestamp_ms if isinstance(timestamp_ms, int) else round(1000 * each.time),
            )
            for each in detections
        ]


def _model(word: Word) -> WakeModel:
    language = word.card.verification.language if word.card.verification else ENGLISH
    return WakeModel(**artifact(word.name, word.name), languages=[language], phrase=word.name)


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
