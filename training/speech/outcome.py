"""What training achieved, as the recognizer itself shows it."""

from collections.abc import Sequence
from pathlib import Path

from asr.corpora import Recording
from asr.metrics import normalise, score
from asr.progress import track
from asr.recognizer.options import Options
from asr.recognizer.recognizer import load
from training.speech.settings import Settings


def compare(settings: Settings, folder: Path, held_out: Sequence[Recording]) -> str:
    """One line: the word error rate of the exported folder, beside its starting model's."""
    references = [normalise(each.text or "", settings.language) for each in held_out]

    def wer(model: str) -> float:
        recognizer, options = load(model), Options(settings.language)
        texts = (recognizer.transcribe(each.path, options).text for each in track(held_out, "Validating"))
        return score(references, [normalise(text, settings.language) for text in texts]).wer

    before = "" if settings.from_scratch else f" ({settings.model}: {wer(settings.model):.1%})"
    return f"{folder}: {wer(str(folder.resolve())):.1%} WER on {len(held_out)} held-out recordings{before}"
