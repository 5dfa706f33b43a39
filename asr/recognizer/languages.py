"""The checkpoints behind one `--model` name."""

import threading

from asr.errors import AuricleError
from asr.models.architecture import Precision
from asr.models.store import prepare
from asr.recognizer.model import Model
from asr.recognizer.options import Decoding, Options
from asr.recognizer.sinks import load_model, precision_for
from asr.recognizer.tokens import ENGLISH, Task
from asr.runtime import Hardware

AUTO = "auto"
AUTO_MODELS = _AUTO_ENGLISH, _AUTO_MULTILINGUAL = "base.en", "base"
_GPU_BATCH_WINDOWS = 16


class Models:
    """One named checkpoint, or the pair behind "auto", each of which is loaded when it is first needed."""

    def __init__(self, name: str, hardware: Hardware, precision: Precision | None = None) -> None:
        self.name, self._hardware, self._precision = name, hardware, precision or precision_for(hardware)
        # On a CPU a batch costs about as much as its windows do one by one.
        self.batch_windows = _GPU_BATCH_WINDOWS if self._precision == Precision.FLOAT16 else 1
        self._loaded: dict[str, Model] = {}
        self._lock = threading.Lock()
        self.get(english=True)
        if name == AUTO:  # Fetched now, so that the first foreign word does not find the machine offline.
            prepare(_AUTO_MULTILINGUAL, self._precision)

    def get(self, *, english: bool) -> Model:
        name = self.name if self.name != AUTO else _AUTO_ENGLISH if english else _AUTO_MULTILINGUAL
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load_model(name, self._hardware, self._precision)
            return self._loaded[name]

    def check(self, options: Options) -> None:
        """Refuse what the checkpoint would answer with wrong text."""
        english = options.task == Task.TRANSCRIBE and options.language in (None, ENGLISH)
        if options.decoder == Decoding.CTC and not (english and self.get(english=True).has_head):
            raise AuricleError(
                "--decoder ctc only transcribes English, with a model that has a CTC head: "
                "tiny.en, base.en, small.en or one from `asr train`"
            )
        if english:
            return
        tokens = self.get(english=False).tokens
        if not tokens.multilingual:
            raise AuricleError(f"{self.name} knows only English: use --model auto, or a size without .en")
        if options.language and options.language not in tokens.languages:
            raise AuricleError(f"unknown language {options.language!r}: use one of {' '.join(tokens.languages)}")
        if options.task == Task.TRANSLATE and self.name.endswith("large-v3-turbo"):
            raise AuricleError(f"{self.name} was not trained to translate: use small, medium or large-v3")
