import pytest

from wakeword.phonetics.phonemes import to_classes
from wakeword.phonetics.phrase import Phrase
from wakeword.stages.mishearing import Mishearing


def sounds(text):
    return to_classes(Phrase.parse(text).phonemes)


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        (" So, computer, stop.", "computer", None),
        (" Okay, Naboozh.", "okay nabu", None),
        ("", "computer", None),
        (" The commuter train.", "computer", ("commuter", False)),
        (" Computers.", "computer", ("computer", True)),
        (" Snow boy!", "snowboy", ("snowboy", False)),
        (" Bout time.", "about", ("about", False)),
    ],
)
def test_the_nearest_sounds_are_found_in_other_words(text, phrase, found):
    assert Mishearing.find(text, [phrase], sounds(phrase)) == (found and (sounds(found[0]), found[1]))
