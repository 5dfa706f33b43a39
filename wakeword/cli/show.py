"""`wakeword list`."""

from typing import Annotated

from typer import Argument

from wakeword.phonetics.phrase import pronounce
from wakeword.word import Word, shipped_phrases


def show(
    words: Annotated[
        list[str] | None, Argument(help="Phrases or trained files. By default, the shipped words.")
    ] = None,
) -> None:
    """List the shipped words, or show how a phrase is pronounced. --word takes a line as printed, or as you edit it.

    Example: wakeword list "hey siobhan"
    """
    for text in words or shipped_phrases():
        card = Word.find(text).card
        print(card.phrase)
        if not words:
            continue
        if card.report:
            print(f"  trained: {card.report}")
        for word, said in zip(card.phrase.words, card.phrase.pronunciations, strict=True):
            for other in pronounce(word) if not card.report and " " not in word and "=" not in text else ():
                if other != said:
                    print(f"  {word} may also be {' '.join(other)}")
