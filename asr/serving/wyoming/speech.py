"""Speech to text over Wyoming: decoded while the audio arrives, and answered with exactly one transcript."""

from contextlib import ExitStack

from wyoming.asr import Transcript
from wyoming.event import Event
from wyoming.info import AsrModel, AsrProgram, Info

from asr.audio.pcm import SAMPLE_RATE, Samples
from asr.live import Stream
from asr.recognizer.options import Options
from asr.segmenter.segmenter import FILE_CUTS
from asr.serving.engine import Engine
from asr.serving.wyoming.session import Session, artifact, strings


def describe(engine: Engine) -> Info:
    model = AsrModel(**artifact(engine.name, engine.name), languages=engine.languages)
    return Info(asr=[AsrProgram(**artifact("auricle", "Offline speech recognition"), models=[model])])


class SpeechSession(Session):
    def __init__(self, engine: Engine, info: Info) -> None:
        super().__init__(info)
        self._engine, self._place = engine, ExitStack()
        self._options: Options | None = None
        self._stream: Stream | None = None

    @property
    def owes_answer(self) -> bool:
        return bool(self._options or self._stream)

    def request(self, event: Event) -> None:
        """The model's name is not looked at: there is only one."""
        hotwords = strings(event, "transcript_names") + strings(event, "transcript_terms")
        self._options = Options(str(event.data.get("language") or "") or None, hotwords=hotwords)

    def begin(self) -> None:
        self._place.close()
        self._place.enter_context(self._engine.streams.take())
        # The client says when the speech is over, so only a long pause need split it.
        models, options = self._engine.recognizer.models, self._options or Options()
        self._stream = Stream(models, options, end_silence_s=FILE_CUTS.pause_s, partials=False)
        self._texts: list[str] = []
        self._heard_s = 0.0

    def hear(self, samples: Samples, timestamp_ms: object = None) -> list[Transcript]:
        assert self._stream
        self._heard_s += len(samples) / SAMPLE_RATE
        self._engine.limits.check_length(self._heard_s)
        with self._engine.turns:
            self._texts += [caption.text for caption in self._stream.feed(samples)]
        return []

    def end(self, samples: Samples) -> list[Transcript]:
        assert self._stream
        self.hear(samples)
        with self._engine.turns:
            self._texts += [caption.text for caption in self._stream.flush()]
        self.close()
        return [Transcript(" ".join(self._texts))]

    def close(self) -> None:
        self._options = self._stream = None
        self._place.close()
