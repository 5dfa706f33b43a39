"""What a CTC head writes: English letters, apostrophes and spaces."""

import string

BLANK = 0
LETTERS = "- '" + string.ascii_lowercase
SPACE = LETTERS.index(" ")


def to_letters(text: str) -> list[int]:
    """Lower-case words, each after a space. The first space too marks where a word begins."""
    return [LETTERS.index(letter) for word in text.split() for letter in f" {word}"]
