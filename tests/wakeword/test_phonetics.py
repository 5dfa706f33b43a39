import pytest

from asr import AuricleError
from asr.evaluation.text import by_source
from asr.text.model import TextModel
from benchmarks.text_models import pronunciation_errors
from training.recipes.text_pairs import pronunciation_pairs
from wakeword.phonetics.dictionary import dictionary
from wakeword.phonetics.phonemes import unstressed
from wakeword.phonetics.phrase import Phrase, pronounce


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("Hey  JARVIS!", "hey jarvis"),
        ("hey_jarvis", "hey jarvis"),
        ("R2-D2", "r two d two"),
        ("Chloé’s", "chloe's"),
    ],
)
def test_phrases_as_people_type_them(typed, text):
    assert Phrase.parse(typed).text == text


def test_a_name_in_no_dictionary_gets_several_guesses():
    assert "snowboy" not in dictionary()
    guesses = pronounce("snowboy")
    assert [*map(unstressed, guesses[0])] == ["S", "N", "OW", "B", "OY"]
    assert len(set(guesses)) == 3


@pytest.mark.parametrize(("typed", "message"), [("?!", "no words"), ("小爱同学", "English letters")])
def test_what_cannot_be_pronounced_says_so(typed, message):
    with pytest.raises(AuricleError, match=message):
        Phrase.parse(typed)


def test_held_out_words():
    model, words = TextModel.find("pronunciation"), by_source(pronunciation_pairs(held_out=True))
    assert not words.keys() & dict(pronunciation_pairs(held_out=False)).keys()
    wrong_words, wrong_phonemes = pronunciation_errors({word: model.guess(word)[0].text for word in words}, words)
    assert wrong_words <= 0.30
    assert wrong_phonemes <= 0.075
