from contextlib import ExitStack

import pytest
import soxr

from asr.audio.pcm import to_int16
from tests.serving.servers import messages, websocket
from tests.support import EXAMPLE, EXAMPLE_TEXT, sentences, words


def final_text(received):
    return " ".join(each["text"] for each in received if each["final"])


def test_a_partial_comes_before_the_audio_ends_and_the_finals_after(server, example):
    pcm = to_int16(soxr.resample(example, 16_000, 44_100)).tobytes()
    with websocket(server, "/v1/live?rate=44100") as live:
        live.send(pcm[:100_001])
        assert "bread" in live.recv(60)
        live.send(pcm[100_001:])
        live.send("end")
        assert words(final_text(messages(live))) == EXAMPLE_TEXT
    assert live.close_code == 1000


def test_each_connection_has_its_own_state(server, recognizer):
    clips = [to_int16(clip[:64_000]) for clip in sentences(3)[0]]
    with ExitStack() as stack:
        sockets = [stack.enter_context(websocket(server)) for _ in clips]
        for at in range(0, 64_000, 4000):
            for live, clip in zip(sockets, clips, strict=True):
                live.send(clip[at : at + 4000].tobytes())
        for live, clip in zip(sockets, clips, strict=True):
            live.send("end")
            stream = recognizer.stream(partials=False)
            assert (
                final_text(messages(live)) == " ".join(each.text for each in stream.feed(clip) + stream.flush()) != ""
            )


def test_a_typed_word_fires(server, example):
    with websocket(server, "/v1/wake?word=Set+a+timer!") as live:
        live.send(to_int16(example).tobytes())
        live.send("end")
        assert [each["word"] for each in messages(live)] == ["set a timer"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/v1/live?rate=fast", "rate must be a number"),
        ("/v1/live?rate=1", "sample rate"),
        ("/v1/live?language=xx", "unknown language"),
        ("/v1/live?end_silence=nan", "silence"),
        ("/v1/wake?word=hi", "short"),
        ("/v1/wake?word=" + "word+" * 50, "at most"),
        ("/v1/wake?word=alexa&sensitivity=9", "sensitivity"),
    ],
)
def test_a_bad_request_is_told_why(server, path, message):
    with websocket(server, path) as live:
        (reply,) = messages(live)
    assert (message in reply["error"]["message"], live.close_code) == (True, 1008)


def test_text_is_no_audio_and_a_word_is_no_path(server, monkeypatch):
    with websocket(server) as live:
        live.send("hello")
        assert "binary" in messages(live)[0]["error"]["message"]
    opened = []
    monkeypatch.setattr("wakeword.Word.open", opened.append)
    with websocket(server, f"/v1/wake?word={EXAMPLE.stem}.onnx") as live:
        live.send("end")
        messages(live)
    assert not opened
