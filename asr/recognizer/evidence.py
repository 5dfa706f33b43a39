"""Weighing a reading: was anything said, and was it English?

The decoder is a language model, and writes fluently over anything. The CTC head knows no words, so it writes
only where it hears speech sounds, and is sure of its letters only where they are English. Without a head, the
decoder's own doubts have to serve.
"""

import re
from collections import Counter

import numpy as np

from asr.audio.pcm import Floats
from asr.ctc.alphabet import BLANK
from asr.ctc.path import BestPath
from asr.recognizer.options import Decoding
from asr.recognizer.reading import Reading

# Speech sounds are measured by how many nats it would cost to call the busiest three seconds all blank.
# A clear word of three letters gives about 20, and a sneeze up to 15.
_SOUND_POSITIONS = 150
_LEAST_SOUND, _CERTAIN_SOUND = 8.0, 100.0
# More is needed as the head disagrees with the decoder's text, as the decoder doubts it, and most of all for both.
_SOUND_PER_MISFIT, _SOUND_PER_DOUBT, _SOUND_PER_BOTH = 6.0, 20.0, 80.0
_SHARE_IF_WHOLE = 0.25
_WORST_MISFIT = 2.0

# Over noise the decoder either doubts that it is speech, or is torn between words.
_SURE_DOUBT, _SURE_LOG_PROB = 0.1, -0.6
# Neither the decoder nor the head can count further than this when one word is said over and over.
_COUNTABLE_REPEATS = 4
_MAX_REPEATS_MISFIT, _MAX_REPEATS_DOUBT = 0.5, 0.3

_SUREST_STEPS = 5
# The segmenter's sureness, and the doubt that is allowed with it.
_DOUBT_ALLOWED = (0.4, 0.97, 0.995), (0.5, 0.6, 1.0)

# The head's mean log-probability for a letter is about -0.04 in English and -0.3 in other languages.
_ENGLISH_SURENESS, _FOREIGN_SURENESS = -0.11, -0.2
_STRETCH_SURENESS, _STRETCH_NATS = -0.13, 2.5


def is_invented(reading: Reading) -> bool:
    """Whether whatever text there is was written over noise."""
    if not reading.heard:
        sureness = np.sort(reading.utterance.speech)[-_SUREST_STEPS:].mean()
        return bool(reading.plain.attention_decoder.doubt > np.interp(sureness, *_DOUBT_ALLOWED))
    sound = _sound(reading.window.letters)
    if sound >= _CERTAIN_SOUND:
        return False
    doubt = reading.plain.attention_decoder.doubt
    if doubt < _SURE_DOUBT and reading.plain.best.finished and reading.plain.mean_log_prob > _SURE_LOG_PROB:
        return False
    if sound <= _LEAST_SOUND:
        return True
    misfit = _misfit(reading.plain)
    more = _SOUND_PER_MISFIT * misfit + (_SOUND_PER_DOUBT + _SOUND_PER_BOTH * misfit) * doubt
    return sound < _LEAST_SOUND + more * (_SHARE_IF_WHOLE if reading.utterance.is_whole else 1)


def may_have_miscounted(reading: Reading) -> bool:
    """Whether it is mostly one word, said more often than can be trusted."""
    if not reading.heard or reading.decoding == Decoding.CTC or reading.attention_decoder.doubt > _MAX_REPEATS_DOUBT:
        return False
    texts = reading.vocabulary.decode(reading.best.tokens), reading.heard.text
    counts = [Counter(re.findall(r"[\w']+", text.lower())) for text in texts]
    repeats = max((most for each in counts if 2 * (most := max(each.values(), default=0)) > each.total()), default=0)
    if not 2 < repeats <= _COUNTABLE_REPEATS:
        return repeats > _COUNTABLE_REPEATS
    return counts[0].total() < counts[1].total() or _misfit(reading) > _MAX_REPEATS_MISFIT


def may_be_foreign(english: Reading, *, lenient: bool) -> bool:
    """Given another language, the English model loops, falters, or translates what the head spells otherwise."""
    if _sureness(english) > _ENGLISH_SURENESS:
        return False
    if is_not_english(english):
        return True
    plain = english.plain
    return not plain.best.finished or plain.mean_log_prob < (-0.7 if lenient else -0.4) or _misfit(plain) > 0.7


def is_not_english(english: Reading) -> bool:
    """Or else it is English in a strong accent."""
    return _sureness(english) < _FOREIGN_SURENESS


def unsure_stretch(heard: BestPath) -> tuple[int, int] | None:
    """The run of the head's letters that is least like English, if there is one to speak of."""
    surprise = np.concatenate([[0.0], np.cumsum(_STRETCH_SURENESS - heard.log_probs)])
    end = int((surprise - np.minimum.accumulate(surprise)).argmax())
    start = int(surprise[: end + 1].argmin())
    return (start, end) if surprise[end] - surprise[start] > _STRETCH_NATS else None


def _sureness(english: Reading) -> float:
    return float(english.heard.log_probs.mean()) if english.heard and len(english.heard.labels) else -np.inf


def _sound(letters: Floats) -> float:
    costs = np.pad(np.cumsum(-letters[:, BLANK]), (_SOUND_POSITIONS, 0))
    return float((costs[_SOUND_POSITIONS:] - costs[:-_SOUND_POSITIONS]).max())


def _misfit(reading: Reading) -> float:
    """In nats for each letter of the text."""
    if not reading.spans:
        return _WORST_MISFIT
    return min(sum(span.misfit for span in reading.spans) / sum(span.labels for span in reading.spans), _WORST_MISFIT)
