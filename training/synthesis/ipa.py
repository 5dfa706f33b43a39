"""ARPAbet to the dialects of IPA that the voices read, so that speaking needs no system package."""

from collections.abc import Mapping

from wakeword.phonetics.phonemes import unstressed
from wakeword.phonetics.phrase import Phrase

_STRESS = {"1": "ˈ", "2": "ˌ"}
# The dictionary stresses these as if each were said alone.
_WEAK_WORDS = {
    *("a", "an", "and", "as", "at", "by", "for", "from", "had", "has", "her"),
    *("his", "in", "is", "it", "of", "on", "the", "to", "was", "will", "with"),
}

_SHARED = {"AE": "æ", "AH": "ʌ", "AH0": "ə", "EH": "ɛ", "IH": "ɪ", "IY0": "i", "UH": "ʊ"}
_SHARED |= {"DH": "ð", "G": "ɡ", "HH": "h", "NG": "ŋ", "R": "ɹ", "SH": "ʃ", "TH": "θ", "Y": "j", "ZH": "ʒ"}

KOKORO = _SHARED | {"AA": "ɑ", "AO": "ɔ", "AW": "W", "AY": "I", "ER": "ɜɹ", "ER0": "əɹ", "EY": "A"}
KOKORO |= {"IY": "i", "OW": "O", "OY": "Y", "UW": "u", "CH": "ʧ", "JH": "ʤ"}

# Piper's voices were taught with eSpeak's British spellings, whatever their own accent, and garble the American.
ESPEAK = _SHARED | {"AA": "ɒ", "AE": "a", "AO": "ɔː", "AW": "aʊ", "AY": "aɪ", "ER": "ɜː", "ER0": "ə", "EY": "eɪ"}
ESPEAK |= {"IY": "iː", "OW": "əʊ", "OY": "ɔɪ", "UW": "uː", "CH": "tʃ", "JH": "dʒ"}


def to_ipa(phrase: Phrase, symbols: Mapping[str, str]) -> str:
    def spell(phoneme: str, *, weak: bool) -> str:
        plain = unstressed(phoneme)
        stress = "" if weak else _STRESS.get(phoneme[-1], "")
        return stress + symbols.get(phoneme, symbols.get(plain, plain.lower()))

    return " ".join(
        "".join(spell(phoneme, weak=word in _WEAK_WORDS and len(phrase.words) > 2) for phoneme in said)
        for word, said in zip(phrase.words, phrase.pronunciations, strict=True)
    )
