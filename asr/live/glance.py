"""Quick readings of audio that is cut off at both ends."""

import re
from dataclasses import replace

import numpy as np

from asr.ctc.alphabet import BLANK, LETTERS
from asr.recognizer.evidence import is_invented
from asr.recognizer.languages import Models
from asr.recognizer.model import Model
from asr.recognizer.options import Options
from asr.recognizer.router import LanguageRouter
from asr.recognizer.timing import POSITION_S
from asr.recognizer.tokens import ENGLISH, Task
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

# A word this near the end of the audio is shown only if it is this likely.
_EDGE_S = 0.3
_SURE = 0.4


def glance(models: Models, options: Options, language: str | None, tail: Utterance, *, cheaply: bool) -> list[Word]:
    """The decoder spells better. The CTC head, which knows only English, takes half the time."""
    if not len(tail.voiced):
        return []
    english = models.get(english=True)
    if cheaply and english.has_head and language in (ENGLISH, None) and options.task == Task.TRANSCRIBE:
        return _spelt(english, tail)
    reading = LanguageRouter(models, Options(language, options.task, hotwords=options.hotwords)).read(tail)
    words = [] if is_invented(reading) else list(reading.words)
    # The decoder guesses at a word that it has half heard, and ends the sentence wherever the audio ends.
    while words and words[-1].probability < _SURE and words[-1].end > tail.end_s - _EDGE_S:
        words.pop()
    return [replace(word, word=re.sub(r"[.,!?;:…。，！？-]+$", "", word.word)) for word in words]


def _spelt(model: Model, tail: Utterance) -> list[Word]:
    log_probs = model.spell(model.encode(tail.samples))
    best = log_probs.argmax(axis=1)
    positions = np.flatnonzero((best != BLANK) & (np.diff(best, prepend=BLANK) != 0))
    words = []
    for word in re.finditer(r"\S+", "".join(LETTERS[letter] for letter in best[positions])):
        at = positions[word.start() : word.end()]
        start_s, end_s = (round(tail.start_s + int(position) * POSITION_S, 2) for position in (at[0], at[-1] + 1))
        words.append(Word(f" {word[0]}", start_s, end_s, float(np.exp(log_probs[at, best[at]].mean()))))
    return words
