"""A text as the two outputs must write it: tokens for the decoder, letters for the CTC head."""

import re
from dataclasses import dataclass
from typing import Self

from asr.ctc.alphabet import LETTERS, to_letters
from asr.recognizer.tokens import Tokens
from wakeword.phonetics.dictionary import split_words


@dataclass(frozen=True)
class Labels:
    tokens: list[int]
    letters: list[int] | None  # None if it holds digits, which may be read in many ways, or another script
    spans: list[tuple[int, int]]  # for each token, the first and last of the letters that spell its word

    @classmethod
    def of(cls, text: str, vocabulary: Tokens) -> Self:
        tokens: list[int] = []
        letters: list[int] = []
        spans: list[tuple[int, int]] = []
        for word in text.split():
            written, spelt = vocabulary.encode(word), " ".join(split_words(word))
            if re.search(r"[\d%&$€£+=@]", word) or not set(spelt) <= set(LETTERS):
                return cls(vocabulary.encode(" ".join(text.split())), None, [])
            after_space = len(letters) + 1
            letters += to_letters(spelt)
            last = max(len(letters) - 1, 0)
            tokens += written
            spans += [(min(after_space, last), last)] * len(written)
        return cls(tokens, letters or None, spans)
