import re
import socket

import numpy as np
import openai
import pytest

from asr.audio.pcm import write_wav
from asr.corpora import read_manifest
from asr.models import hub
from asr.serving.web.languages import NAMES
from tests.serving.servers import HOST, client
from tests.support import EXAMPLE, EXAMPLE_TEXT, hiss, save, shared, words


@pytest.fixture
def transcribe(server):
    def create(file=EXAMPLE, model="whisper-1", **fields):
        return client(server).audio.transcriptions.create(file=file, model=model, **fields)

    return create


def test_json_and_text_are_the_librarys_words(transcribe, recognizer):
    text = recognizer.transcribe(EXAMPLE).text
    assert words(text) == EXAMPLE_TEXT
    assert transcribe().text == transcribe(response_format="text").strip() == text


def test_subtitles(transcribe):
    assert re.match(r"1\n00:00:00,\d{3} --> 00:00:0\d,\d{3}\nThe bread", transcribe(response_format="srt"))
    assert re.match(r"WEBVTT\n\n00:00:00\.\d{3} --> ", transcribe(response_format="vtt"))


def test_verbose_json_with_word_times_satisfies_the_clients_schema(transcribe):
    reply = transcribe(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    openai.types.audio.TranscriptionVerbose.model_validate(reply.to_dict())
    assert (reply.language, reply.duration) == ("english", 6.86)
    assert "".join(segment.text for segment in reply.segments).strip() == reply.text
    assert 3.4 < next(word.start for word in reply.words if word.word == "Alexa") < 3.8
    assert reply.words[-1].word == "minutes"


def test_a_stream_gives_a_delta_for_each_passage(transcribe, example, tmp_path):
    write_wav(tmp_path / "two.wav", np.concatenate([example, hiss(3), example]))
    *deltas, done = transcribe(tmp_path / "two.wav", stream=True)
    assert [each.type for each in deltas] == ["transcript.text.delta"] * max(len(deltas), 2)
    assert (done.type, done.text) == ("transcript.text.done", "".join(each.delta for each in deltas))
    assert [each.code for each in done.languages] == ["en"]
    assert words(done.text) == f"{EXAMPLE_TEXT} {EXAMPLE_TEXT}"


def test_language_and_translation(server, transcribe):
    french = read_manifest(shared("speech/commonvoice-fr"))[0].path
    found = transcribe(french, response_format="verbose_json")
    assert found.language == "french"
    assert transcribe(french, language="fr").text == transcribe(french, language="French").text == found.text
    assert [each.code for each in transcribe(french, languages=["en", "fr"]).languages] == ["fr"]
    reply = client(server).audio.translations.create(file=french, model="whisper-1", response_format="verbose_json")
    english = reply.text
    assert reply.language == "english"
    assert {"the", "of", "is", "a", "it", "he", "in"} & set(words(english).split())
    assert english != found.text
    assert set(server.engine.languages) <= set(NAMES)


def test_a_prompt_sets_the_style_and_may_be_long(transcribe):
    prompt = "the kettle is on and the tea is in the pot so set a timer for twenty minutes " * 100
    assert words(text := transcribe(prompt=prompt).text) == EXAMPLE_TEXT
    assert text != transcribe().text


def test_silence_is_empty_in_every_format(transcribe, tmp_path):
    write_wav(quiet := tmp_path / "quiet.wav", hiss(1))
    assert transcribe(quiet).text == transcribe(quiet, response_format="srt") == ""
    assert transcribe(quiet, response_format="verbose_json").segments == []


def test_models_are_listed_and_no_name_starts_a_download(server, transcribe, monkeypatch):
    monkeypatch.setattr(hub, "fetch", pytest.fail)
    assert [model.id for model in client(server).models.list()] == ["auto", "gpt-transcribe", "whisper-1"]
    assert client(server).models.retrieve("whisper-1").owned_by == "auricle"
    for name in ("large-v3", str(EXAMPLE.parent)):
        assert words(transcribe(("../a.pcm", EXAMPLE.read_bytes()), model=name).text) == EXAMPLE_TEXT
    with pytest.raises(openai.NotFoundError):
        client(server).models.retrieve("large-v3")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"file": ("a.wav", b"not audio")}, "not an audio or video file"),
        ({"file": ("a.wav", b"")}, "the stream"),
        ({"file": ("a.wav", EXAMPLE.read_bytes()[:90_000])}, "breaks off"),
        ({"file": ("a.wav", EXAMPLE.read_bytes()[:24] + b"\x0a\0\0\0" + EXAMPLE.read_bytes()[28:])}, "too low"),
        ({"language": "xx", "stream": True}, "unknown language"),
        ({"languages": ["xx"]}, "unknown language"),
        ({"response_format": "yaml"}, "response_format must be"),
        ({"timestamp_granularities": ["word"]}, "verbose_json"),
        ({"response_format": "srt", "stream": True}, "stream needs"),
        ({"prompt": "a" * 70_000}, "maximum size"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_faults_come_in_the_apis_shape(transcribe, fields, message):
    with pytest.raises(openai.BadRequestError, match=message) as fault:
        transcribe(**fields)
    assert fault.value.type == "invalid_request_error"


def test_a_stream_that_breaks_off_gives_its_words_and_then_the_fault(transcribe):
    stream = transcribe(("a.wav", EXAMPLE.read_bytes()[:100_000]), stream=True)
    assert "bread" in next(stream).delta
    with pytest.raises(openai.APIError, match="breaks off"):
        next(stream)


def test_a_playlist_opens_no_file_and_no_url(transcribe, example, tmp_path):
    private = save(tmp_path / "private.ts", example, codec="aac")
    with socket.create_server((HOST, 0)) as bait:
        for target in (private, f"file:{private}", f"http://{HOST}:{bait.getsockname()[1]}/a.ts"):
            for name, playlist in (
                ("a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:7,\n{target}\n#EXT-X-ENDLIST\n"),
                ("a.ffconcat", f"ffconcat version 1.0\nfile '{target}'\n"),
            ):
                with pytest.raises(openai.BadRequestError):
                    transcribe((name, playlist.encode()))
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()
