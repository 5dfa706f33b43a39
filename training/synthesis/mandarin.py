"""Mandarin for the voices: characters to IPA by way of pinyin, and things to say besides the wake word."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
from pypinyin import Style, lazy_pinyin
from pypinyin.constants import PHRASES_DICT

from wakeword.phonetics.phrase import Phrase

MANDARIN = "zh"
MIN_CHARACTERS = 3


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


_INITIALS = _table(": b:p p:pʰ m:m f:f d:t t:tʰ n:n l:l g:k k:kʰ h:x j:ʨ q:ʨʰ x:ɕ zh:ꭧ ch:ꭧʰ sh:ʂ r:ɻ z:ʦ c:ʦʰ s:s")
# The tone's arrow goes where the star is.
_FINALS = _table(
    "a:a* o:wo* e:ɤ* er:ɚ* ai:ai* ei:ei* ao:au* ou:ou* an:a*n en:ə*n ang:a*ŋ eng:ə*ŋ ong:ʊ*ŋ "
    "i:i* ia:ja* ie:je* iao:jau* iou:jou* ian:jɛ*n in:i*n iang:ja*ŋ ing:i*ŋ iong:jʊ*ŋ "
    "u:u* ua:wa* uo:wo* uai:wai* uei:wei* uan:wa*n uen:wə*n uang:wa*ŋ ueng:wə*ŋ v:y* ve:ɥe* van:ɥɛ*n vn:y*n"
)
_BUZZING_INITIALS = ("zh", "ch", "sh", "r", "z", "c", "s")
_TONES = {"1": "→", "2": "↗", "3": "↓", "4": "↘", "5": ""}


def is_mandarin(text: str) -> bool:
    return bool(re.fullmatch(r"[\u4e00-\u9fff ]+", text))


def to_ipa(text: str) -> str:
    """In Kokoro's symbols."""
    initials = lazy_pinyin(text, Style.INITIALS, errors="ignore")
    finals = lazy_pinyin(text, Style.FINALS_TONE3, errors="ignore", neutral_tone_with_five=True)
    syllables = []
    for index, (initial, toned) in enumerate(zip(initials, finals, strict=True)):
        final, tone = toned[:-1], _TONES.get(toned[-1:], "")
        sound = "ɨ*" if final == "i" and initial in _BUZZING_INITIALS else _FINALS.get(final, "ə*n")
        # Most words have two syllables, and the voices were taught with spaces between words.
        syllables.append(_INITIALS[initial] + sound.replace("*", tone) + " " * (index % 2))
    return "".join(syllables).strip()


def unpronounced(text: str) -> Phrase:
    """The Mandarin voices go by the characters alone."""
    return Phrase((text,), ((),))


def sound_alikes(phrase: Phrase, random: np.random.Generator) -> Iterator[Phrase]:
    """Endless halves of the phrase: alone, or with another word in place of the rest."""
    text = phrase.text.replace(" ", "")
    while True:
        other, keeps_start = _words()[random.integers(len(_words()))] * (random.random() < 0.75), random.random() < 0.5
        said = text[:-2] + other if keeps_start else other + text[2:]
        if _syllables(text) not in _syllables(said):
            yield unpronounced(said)


def other_speech(phrase: Phrase, random: np.random.Generator) -> Iterator[Phrase]:
    while True:
        said = "".join(_words()[at] for at in random.integers(len(_words()), size=random.integers(1, 5)))
        if _syllables(phrase.text) not in _syllables(said):
            yield unpronounced(said)


def _syllables(text: str) -> str:
    return "".join(lazy_pinyin(text, errors="ignore"))


@cache
def _words() -> list[str]:
    return [word for word in PHRASES_DICT if len(word) == 2 and is_mandarin(word)]
