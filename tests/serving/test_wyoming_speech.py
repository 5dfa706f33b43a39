import asyncio
from unittest import mock

import hypothesis
import numpy as np
import pytest
import soxr
from hypothesis import strategies as st
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping

from asr.audio.pcm import to_int16
from asr.recognizer.model import Model
from asr.serving.raw import RawAudio
from asr.serving.wyoming import discovery, speech
from tests.microphone import wait_for
from tests.serving.servers import audio_events, exchange, raw, until_closed
from tests.support import EXAMPLE_TEXT, hiss, sentences, words


def ask(server, *events):
    return asyncio.run(exchange(server.wyoming, *events))


def test_it_describes_itself_and_answers_pings(server):
    info, pong = ask(server, Describe(), Ping("hello"))
    (program,) = Info.from_event(info).asr
    assert program.installed
    assert {"en", "fr"} < set(program.models[0].languages)
    assert (pong.type, pong.data["text"]) == ("pong", "hello")


def test_each_request_gets_exactly_one_transcript_even_if_empty(server, example):
    paused = np.concatenate([example[:51_200], hiss(3), example[51_200:]])
    requests = [Transcribe("/etc/passwd", "en-GB"), *audio_events(paused), AudioStop()]
    requests += [Transcribe(), *audio_events(hiss(1)), Transcribe(), AudioStop()]
    replies = ask(server, *requests)
    assert [(each.type, words(each.data["text"])) for each in replies] == [
        ("transcript", text) for text in (EXAMPLE_TEXT, "", "")
    ]


def test_it_decodes_while_the_audio_arrives(server, example):
    spy = mock.patch.object(Model, "encode", autospec=True, side_effect=Model.encode)
    with spy as encode, raw(server.wyoming) as connection, connection.makefile("rwb") as wire:
        for event in [*audio_events(np.concatenate([example[:51_200], hiss(0.5)]), stop=False), Ping()]:
            write_event(event.event(), wire)
        assert b"pong" in wire.readline()
        assert encode.called
        encode.reset_mock()
        write_event(AudioStop().event(), wire)
        wait_for(lambda: b"bread" in wire.read1())
        assert not encode.called


def test_names_and_terms_become_hotwords(server):
    with mock.patch.object(speech, "Stream", wraps=speech.Stream) as stream:
        ask(server, Transcribe(transcript_names=["Siobhan"], transcript_terms=["dehumidifier"]), AudioStop())
    assert stream.call_args.args[1].hotwords == ("Siobhan", "dehumidifier")


def test_other_formats_and_languages(server, recognizer):
    (clip,), _ = sentences(1, "commonvoice-fr")
    pcm = to_int16(soxr.resample(clip, 16_000, 48_000)).repeat(2).tobytes()
    chunks = [AudioChunk(48_000, 2, 2, pcm[at : at + 9999]) for at in range(0, len(pcm), 9999)]
    (reply,) = ask(server, Transcribe(language="fr"), AudioStart(48_000, 2, 2), *chunks, AudioStop())
    assert words(reply.data["text"])[:15] == words(recognizer.transcribe(clip).text)[:15] != ""
    (reply,) = ask(server, Transcribe(language="klingon"), *audio_events(clip))
    assert (reply.type, reply.data["text"][:16]) == ("error", "unknown language")


@pytest.mark.parametrize(
    "garbage",
    [
        b"POST / HTTP/1.1\r\n\r\n",
        b"\xff\xfe\x00\n",
        b"[]\n",
        b"{}\n",
        b"[" * 50_000 + b"\n",
        b"x" * 200_000,
        b'{"type": "describe", "data": 3}\n',
        b'{"type": "audio-chunk", "payload_length": 9999999999}\n',
        b'{"type": "audio-chunk", "payload_length": 1.5}\n',
        b'{"type": "audio-chunk"}\n',
        b'{"type": "audio-start", "data": {"rate": 1, "width": 2, "channels": 1}}\n',
        b'{"type": "transcribe", "data": {"transcript_names": 7}}\n',
    ],
    ids=lambda garbage: repr(garbage[-30:]),
)
def test_garbage_gets_an_error_and_the_door(server, garbage, capsys):
    assert until_closed(raw(server.wyoming, garbage)).startswith(b'{"type": "error"')
    assert not capsys.readouterr().err


@hypothesis.given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 50))
def test_pcm_of_any_width_may_be_cut_anywhere(width, channels, size):
    values = range(-120, 120, 7)
    data = b"".join((value << 8 * (width - 1)).to_bytes(width, "little", signed=True) * channels for value in values)
    audio = RawAudio(16_000, width, channels)
    samples = np.concatenate([audio.feed(data[at : at + size]) for at in range(0, len(data), size)])
    assert samples == pytest.approx(np.array(values) / 128)


def test_zeroconf_announces_the_port_and_withdraws_it():
    listener = mock.Mock(getsockname=lambda: ("127.0.0.1", 10300))
    with mock.patch.object(discovery, "Zeroconf") as zeroconf, discovery.announced(listener):
        (service,) = zeroconf.return_value.__enter__.return_value.register_service.call_args.args
    assert (service.type, service.port, service.parsed_addresses()) == ("_wyoming._tcp.local.", 10300, ["127.0.0.1"])
    assert zeroconf.return_value.__exit__.called
