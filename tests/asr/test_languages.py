import re

import numpy as np
import pytest

import asr
from asr.audio.pcm import to_samples
from asr.metrics import normalise, score
from benchmarks.built_audio import trimmed
from tests.support import EXAMPLE_TEXT, sentences, shared, silence, words


@pytest.mark.parametrize(
    ("name", "language", "most"), [("commonvoice-fr", "fr", 0.3), ("commonvoice-zh-CN", "zh", 0.5)]
)
def test_foreign_speech_comes_out_in_its_own_language(recognizer, name, language, most):
    clips, texts = sentences(30, name)
    transcripts = [recognizer.transcribe(clip) for clip in clips]
    # One French clip of three words is a toss-up between three languages to the multilingual model.
    assert [each.language for each in transcripts].count("en") <= (language == "fr")
    assert sum(each.language == language for each in transcripts) >= 27
    compared = ([normalise(text, language) for text in side] for side in (texts, [t.text for t in transcripts]))
    assert score(*compared).cer < most


def test_characters_split_over_tokens_come_out_whole(recognizer):
    for clip in sentences(5, "commonvoice-zh-CN")[0]:
        (passage,) = recognizer.transcribe(clip, asr.Options(language="zh-CN")).passages
        assert passage.text == passage.alternatives[0].text
        assert len(re.findall("[一-鿿]", passage.text)) > 5
        assert sum(len(segment.words) for segment in passage.segments) > 3


def test_the_language_may_change_within_a_recording(recognizer, example):
    french = sentences(2, "commonvoice-fr")[0][1]
    transcript = recognizer.transcribe(np.concatenate([example, silence(3), french, silence(3), example]))
    assert [passage.language for passage in transcript.passages] == ["en", "fr", "en"]
    assert "raison" in transcript.passages[1].text


def test_french_straight_after_english_is_read_as_french(recognizer, example):
    french = np.concatenate(sentences(4, "commonvoice-fr")[0][1:])
    transcript = recognizer.transcribe(np.concatenate([example, french]))
    assert words(transcript.text).startswith(EXAMPLE_TEXT)
    assert transcript.passages[-1].language == "fr"
    assert "raison" in transcript.text
    assert "a grandi" in transcript.text


def test_one_window_that_holds_two_languages_is_read_in_both(recognizer, example):
    french = trimmed(sentences(4, "commonvoice-fr")[0][-1])
    english, rest = recognizer.transcribe(np.concatenate([example[: to_samples(2.8)], french])).passages
    assert (words(english.text), rest.language) == (EXAMPLE_TEXT.partition(" alexa")[0], "fr")
    assert "a grandi" in rest.text


def test_translation_gives_english(recognizer):
    french = sentences(2, "commonvoice-fr")[0][1]
    transcript = recognizer.transcribe(french, asr.Options(task="translate"))
    assert transcript.language == "fr"
    assert "reason" in transcript.text


def test_a_named_model_never_switches():
    english_only = asr.load("tiny.en")
    assert english_only.transcribe(shared("formats/speech_recognition/french.aiff")).language in ("en", None)
    for options in (asr.Options(language="fr"), asr.Options(task="translate")):
        with pytest.raises(asr.AuricleError, match="only English"):
            english_only.transcribe(silence(1), options)


def test_an_unknown_language_is_refused(recognizer):
    with pytest.raises(asr.AuricleError, match="unknown language 'klingon'"):
        recognizer.transcribe(silence(1), asr.Options(language="Klingon"))


@pytest.mark.slow
def test_large_v3_turbo_runs_with_sparse_padding(example):
    turbo = asr.load("large-v3-turbo")
    assert turbo.models.get(english=False).padding.sinks
    assert words(turbo.transcribe(example).text) == EXAMPLE_TEXT
    assert "mon avis est défavorable" in turbo.transcribe(sentences(2, "commonvoice-fr")[0][1]).text
    with pytest.raises(asr.AuricleError, match="not trained to translate"):
        turbo.transcribe(example, asr.Options(task="translate"))
