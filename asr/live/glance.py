"""Quick readings of audio that is cut off at both ends."""

from dataclasses import replace

from asr.recognizer.evidence import is_invented
from asr.recognizer.languages import Models
from asr.recognizer.options import Decoding, Options
from asr.recognizer.router import LanguageRouter
from asr.recognizer.tokens import ENGLISH, Task
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

# A word this near the end of the audio is shown only if it is this likely.
_EDGE_S = 0.3
_SURE = 0.3
_STOPS = ".,!?;:…。，！？-"


def glance(models: Models, options: Options, language: str | None, tail: Utterance, *, cheaply: bool) -> list[Word]:
    """The decoder spells better. The CTC head, where there is one, takes half the time."""
    if not len(tail.voiced):
        return []
    can_spell = language in (None, ENGLISH) and options.task == Task.TRANSCRIBE and models.get(english=True).has_head
    decoder, hotwords = (Decoding.CTC, ()) if cheaply and can_spell else (Decoding.ATTENTION, options.hotwords)
    reading = LanguageRouter(models, Options(language, options.task, decoder=decoder, hotwords=hotwords)).read(tail)
    words = [] if is_invented(reading) else list(reading.words)
    # The decoder guesses at a word that it has half heard, and ends the sentence wherever the audio ends.
    while words and words[-1].probability < _SURE and words[-1].end > tail.end_s - _EDGE_S:
        words.pop()
    return [replace(word, word=word.word.rstrip(_STOPS)) for word in words]
