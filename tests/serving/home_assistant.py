"""Run by Home Assistant's own Python: drives its Wyoming integration against our servers, and prints what it got."""

import asyncio
import json
import sys
import wave
from pathlib import Path
from types import SimpleNamespace

from homeassistant.components.wyoming.data import WyomingService
from homeassistant.components.wyoming.stt import WyomingSttProvider
from homeassistant.components.wyoming.wake_word import WyomingWakeWordProvider


async def main(speech_port, wake_port, recording):
    with Path(recording).open("rb") as file, wave.open(file) as wav:
        pcm = wav.readframes(wav.getnframes())
    chunks = [pcm[at : at + 320] for at in range(0, len(pcm), 320)]

    async def satellite():
        for number, chunk in enumerate(chunks + [bytes(320)] * 3000):
            await asyncio.sleep(0.005)
            yield chunk, 10 * number

    async def rest(from_ms):
        for chunk in chunks[from_ms // 10 :]:
            yield chunk

    entry = SimpleNamespace(entry_id="auricle")
    services = [await WyomingService.create("127.0.0.1", int(port)) for port in (speech_port, wake_port)]
    speech, wake = WyomingSttProvider(entry, services[0]), WyomingWakeWordProvider(None, entry, services[1])
    (word,) = await wake.get_supported_wake_words()
    detection = await wake._async_process_audio_stream(satellite(), word.id)
    result = await speech.async_process_audio_stream(SimpleNamespace(language="en"), rest(3300))
    platforms = [service.platforms for service in services]
    print(json.dumps({"platforms": platforms, "phrase": detection.wake_word_phrase, "text": result.text}))


asyncio.run(main(*sys.argv[1:]))
