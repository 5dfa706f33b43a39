import asyncio
import os
from dataclasses import replace

import numpy as np
import pytest
from wyoming.audio import AudioChunk, AudioStart
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info
from wyoming.wake import Detect

import wakeword
from asr.audio.pcm import to_int16
from tests.serving.servers import HOST, audio_events, exchange, launched
from tests.support import EXAMPLE, hiss, refusal
from wakeword.serving.wyoming import Offer

WORDS = ("alexa", "set a timer")


@pytest.fixture(scope="module")
def port():
    with launched("wakeword", "serve", *(f"--word={word}" for word in WORDS)) as (process, ports):
        yield ports.wyoming
        process.terminate()
        assert (process.wait(60), process.stderr.read()) == (0, "Finishing the work in hand.\n")


def heard(port, *events):
    return [reply.data.get("name", reply.type) for reply in asyncio.run(exchange(port, *events))]


def test_shipped_and_typed_words_are_described(port):
    (program,) = Info.from_event(*asyncio.run(exchange(port, Describe()))).wake
    assert [(model.name, model.phrase, model.installed) for model in program.models] == [(w, w, True) for w in WORDS]


def test_only_the_requested_word_fires_and_under_the_requested_name(port, example):
    assert heard(port, Detect(["Alexa"]), *audio_events(example)) == ["Alexa"]
    assert heard(port, Detect(["set_a_timer"]), *audio_events(example)) == ["set_a_timer"]
    assert heard(port, *audio_events(example)) == list(WORDS)
    assert heard(port, Detect(), *audio_events(hiss(2))) == ["not-detected"]
    assert heard(port, Detect([str(EXAMPLE)]), *audio_events(example)) == ["error"]


def test_home_assistants_loop_of_a_connection_for_each_detection(port, example):
    """It sends 10 ms at a time, drops the socket at a detection, and carries on with a new one."""
    pcm = to_int16(np.tile(example, 3)).tobytes()

    async def listen(from_ms):
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Detect(["alexa"]).event())
            await client.write_event(AudioStart(16_000, 2, 1).event())
            for ms in range(from_ms, min(from_ms + 7500, len(pcm) // 32), 10):
                await client.write_event(AudioChunk(16_000, 2, 1, pcm[32 * ms : 32 * (ms + 10)], ms).event())
            return (await asyncio.wait_for(client.read_event(), 60)).data["timestamp"]

    times_ms = [0]
    for _ in range(3):
        times_ms.append(asyncio.run(listen(times_ms[-1])))
    assert np.diff(times_ms[1:]) == pytest.approx(len(example) / 16, abs=250)


def test_many_streams_detect_what_one_detector_does(port, example):
    clips = [np.concatenate([hiss(0.1 * number), example]) for number in range(8)]

    async def together():
        return await asyncio.gather(*(exchange(port, *audio_events(clip)) for clip in clips))

    detector = wakeword.Detector(WORDS)
    for clip, replies in zip(clips, asyncio.run(together()), strict=True):
        alone = [(each.word, round(1000 * each.time)) for each in detector.feed(to_int16(clip)) + detector.flush()]
        assert [(each.data["name"], each.data["timestamp"]) for each in replies] == alone != []


def test_a_word_is_offered_in_its_own_language():
    word = wakeword.Word.typed("alexa")
    french = replace(word, card=replace(word.card, verification=replace(word.card.verification, language="fr")))
    assert Offer([french], wakeword.Settings(verify=False)).info.wake[0].models[0].languages == ["fr"]


def test_without_the_verifier_no_model_is_needed(example, tmp_path):
    bare = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "AURICLE_CACHE": str(tmp_path)}
    with launched("wakeword", "serve", "--word=alexa", "--no-verify", env=bare) as (_, ports):
        assert heard(ports.wyoming, *audio_events(example)) == ["alexa"]


def test_a_port_in_use_gives_one_line(port):
    assert "already in use" in refusal("wakeword", "serve", "--word", "alexa", "--port", port)
