"""What a CTC head writes: English letters, apostrophes and spaces."""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence

BLANK = 0
LETTERS = "- '" + string.ascii_lowercase
SPACE = LETTERS.index(" ")
# Not a class of the head's: it stands for whatever was said for text that has no spelling, such as "$20".
WILDCARD = len(LETTERS)
_SPOKEN_SIGNS = "$£€%&+=@"


def to_letters(text: str) -> list[int]:
    """Lower-case words, each after a space. The first space too marks where a word begins."""
    return [LETTERS.index(letter) for word in text.split() for letter in f" {word}"]


def spoken_labels(text: str) -> list[int]:
    """The labels that written text should match: " Café-bar 20," gives those of " cafe bar *"."""
    folded = unicodedata.normalize("NFKD", text.replace("’", "'").lower())
    labels = []
    for character in re.sub(r"[-–—/]", " ", folded):
        if character in LETTERS:
            labels.append(LETTERS.index(character))
        elif (character.isalnum() or character in _SPOKEN_SIGNS) and labels[-1:] != [WILDCARD]:
            labels.append(WILDCARD)
    return labels


def to_text(labels: Iterable[int]) -> str:
    return "".join(LETTERS[label] for label in labels)


class Letters:
    """The head's letters as a search's vocabulary. Token t is label t + 1, which leaves out the blank."""

    end = len(LETTERS) - 1

    def encode(self, text: str) -> list[int]:
        return [label - 1 for label in spoken_labels(f" {text.strip()}") if label != WILDCARD]

    def decode(self, tokens: Sequence[int]) -> str:
        return to_text(token + 1 for token in tokens)

    def spell(self, token: int) -> bytes:
        return LETTERS[token + 1].encode()
