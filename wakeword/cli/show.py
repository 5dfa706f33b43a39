"""`wakeword list`."""

from typing import Annotated

from typer import Argument

from wakeword.phonetics.phrase import Phrase, is_english_spelling, pronounce
from wakeword.words.word import Word, shipped_phrases


def show(
    words: Annotated[
        list[str] | None, Argument(help="Phrases or trained files. By default, the shipped words.")
    ] = None,
) -> None:
    """List the shipped words, or show how a phrase is pronounced.

    --word takes a line as it is printed here, or with its phonemes corrected.

    Example: wakeword list "hey siobhan"
    """
    for text in words or shipped_phrases():
        card = Word.find(text).card
        print(card.phrase)
        if words and card.report:
            print(f"  trained: {card.report}")
        elif words and not Phrase.gives_phonemes(text):
            _print_alternatives(card.phrase)


def _print_alternatives(phrase: Phrase) -> None:
    for word, said in dict(zip(phrase.words, phrase.pronunciations, strict=True)).items():
        for other in pronounce(word) if is_english_spelling(word) else ():
            if other != said:
                print(f"  {word} may also be {' '.join(other)}")
