"""What training achieved, as the recognizer itself shows it."""

from collections.abc import Sequence
from pathlib import Path

from asr.corpora import Recording
from asr.metrics import normalise, score
from asr.progress import track
from asr.recognizer.options import Decoding, Options
from asr.recognizer.recognizer import load
from asr.recognizer.tokens import ENGLISH
from training.speech.settings import Settings


def compare(settings: Settings, folder: Path, held_out: Sequence[Recording]) -> str:
    """One line: the exported folder's word error rate, beside its starting model's or, if new, its CTC head's."""
    references, trained = [normalise(each.text or "", settings.language) for each in held_out], str(folder.resolve())

    def wer(model: str, decoder: Decoding = Decoding.AUTO) -> str:
        recognizer, options = load(model), Options(settings.language, decoder=decoder)
        texts = (recognizer.transcribe(each.path, options).text for each in track(held_out, "Validating"))
        return f"{score(references, [normalise(text, settings.language) for text in texts]).wer:.1%}"

    if not settings.from_scratch:
        beside = f" ({settings.model}: {wer(settings.model)})"
    else:
        beside = f" (--decoder ctc: {wer(trained, Decoding.CTC)})" if settings.language == ENGLISH else ""
    return f"{folder}: {wer(trained)} WER on {len(held_out)} held-out recordings{beside}"
