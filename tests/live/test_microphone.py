"""Devices and faults that a sound server cannot imitate, through a stand-in for PortAudio."""

import sys
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from asr import AuricleError
from asr.audio.microphone import microphone
from tests.support import EXAMPLE_TEXT, hiss, silence, words


class PortAudio:
    """One device, which opens only at its own rate and with its own channels."""

    PortAudioError = type("PortAudioError", (Exception,), {})

    def __init__(self, monkeypatch, rate=16_000, channels=1):
        self.rate, self.channels = rate, channels
        self.devices = [{"name": "USB", "index": 0, "default_samplerate": rate, "max_input_channels": channels}]
        monkeypatch.setitem(sys.modules, "sounddevice", self)

    def query_devices(self, name=None, kind=None):
        if kind and not self.devices:
            raise self.PortAudioError
        return self.devices[0] if kind else self.devices

    def InputStream(self, rate, block_frames, device, channels, dtype, callback):  # noqa: N802
        if (rate, channels) != (self.rate, self.channels):
            raise self.PortAudioError
        self._block_frames, self._callback = block_frames, callback
        return SimpleNamespace(start=lambda: None, close=lambda: None)

    def hear(self, samples):
        """Return how many blocks that made."""
        frames = soxr.resample(samples, 16_000, self.rate)
        blocks = frames[: len(frames) // self._block_frames * self._block_frames].reshape(-1, self._block_frames, 1)
        for block in blocks.repeat(self.channels, axis=2):
            self._callback(block, len(block), None, SimpleNamespace(input_overflow=False))
        return len(blocks)


def take(source, count):
    return np.concatenate(list(islice(source, count)))


@pytest.mark.parametrize(("rate", "channels"), [(44_100, 1), (48_000, 2)])
def test_a_device_with_only_its_own_format_works(monkeypatch, recognizer, example, rate, channels):
    device, source = PortAudio(monkeypatch, rate, channels), microphone()
    assert words(recognizer.transcribe(take(source, device.hear(example))).text) == EXAMPLE_TEXT


def test_no_device_is_said_plainly(monkeypatch):
    PortAudio(monkeypatch).devices.clear()
    with pytest.raises(AuricleError, match="no microphone found"):
        microphone()


def test_a_muted_device_is_reported_once(monkeypatch, caplog):
    device, source = PortAudio(monkeypatch), microphone()
    take(source, device.hear(np.concatenate([silence(9), hiss(1), silence(9)])))
    assert not caplog.messages
    take(source, device.hear(silence(30)))
    assert ["muted" in message for message in caplog.messages] == [True]


def test_a_slow_consumer_loses_nothing_for_a_minute_then_is_told_and_keeps_true_time(monkeypatch, caplog):
    device, source, sound = PortAudio(monkeypatch), microphone(), hiss(70)
    kept = take(source, device.hear(sound[:960_000]))
    assert np.allclose(kept, sound[:960_000], atol=1e-4)
    assert not caplog.messages
    count = device.hear(sound)
    first = take(source, 1500)
    rest = take(source, count - 1500 + device.hear(hiss(1)))
    assert ["lost" in message for message in caplog.messages] == [True]
    assert (len(first) + len(rest), rest[:160_000].any(), rest[160_000:].any()) == (71 * 16_000, False, True)


def test_what_is_discarded_becomes_silence_of_the_same_length(monkeypatch, caplog):
    device, source = PortAudio(monkeypatch), microphone()
    count = device.hear(hiss(15))
    source.discard()
    heard = take(source, count + device.hear(hiss(1)))
    assert (len(heard), heard[:240_000].any(), heard[240_000:].any()) == (256_000, False, True)
    assert not caplog.messages
