"""Devices and faults that a sound server cannot imitate, through a stand-in for PortAudio."""

import sys
from itertools import islice
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import soxr

from asr import AuricleError
from asr.audio.microphone import Microphone
from tests.support import EXAMPLE_TEXT, hiss, silence, words


class PortAudio:
    """Devices that open only at their own rate and with their own channels."""

    PortAudioError = type("PortAudioError", (Exception,), {})
    default = SimpleNamespace(device=(0, 0))

    def __init__(self, monkeypatch, rate=16_000, channels=1):
        self.rate, self.channels = rate, channels
        self.devices = [("USB", 0)]  # names and host APIs
        self.opened = []
        monkeypatch.setitem(sys.modules, "sounddevice", self)

    def query_devices(self):
        form = {"default_samplerate": self.rate, "max_input_channels": self.channels}
        return [{"index": at, "name": name, "hostapi": api, **form} for at, (name, api) in enumerate(self.devices)]

    def InputStream(self, rate, block_frames, device, channels, dtype, callback):  # noqa: N802
        if (rate, channels) != (self.rate, self.channels) or "busy" in self.devices[device][0]:
            raise self.PortAudioError("Device unavailable")
        self._block_frames, self._callback = block_frames, callback
        self.opened.append(self.devices[device])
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
    device, source = PortAudio(monkeypatch, rate, channels), Microphone()
    assert words(recognizer.transcribe(take(source, device.hear(example))).text) == EXAMPLE_TEXT


def test_no_device_is_said_plainly(monkeypatch):
    PortAudio(monkeypatch).devices.clear()
    with pytest.raises(AuricleError, match="no microphone found"):
        Microphone()


WINDOWS = [("Array", 0), ("Mic (USB)", 0), ("Mic", 0), ("Array", 1), ("Mic (USB)", 1), ("Line, busy", 1)]


@pytest.mark.parametrize(("name", "number"), [(None, 0), ("usb", 1), ("mic", 2), ("4", 4)])
def test_a_device_that_several_host_apis_list_is_found_by_name(monkeypatch, name, number):
    (device := PortAudio(monkeypatch)).devices = WINDOWS
    with Microphone(name):
        assert device.opened == [WINDOWS[number]]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("mi", r"2 microphones match 'mi': --mic takes one of 1 \(Mic \(USB\)\), 2 \(Mic\)$"),
        ("99999999999", "no microphones match"),
        ("line", "Device unavailable"),
    ],
)
def test_a_device_that_cannot_be_had_says_why(monkeypatch, name, fault):
    PortAudio(monkeypatch).devices = WINDOWS
    with pytest.raises(AuricleError, match=fault):
        Microphone(name)


def test_a_portaudio_that_cannot_start_is_said_plainly(monkeypatch, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise Exception('Error initializing PortAudio')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    with pytest.raises(AuricleError, match="check the sound server"):
        Microphone()


def test_a_numbered_device_is_found_again_after_a_failed_restart_and_under_another_number(monkeypatch):
    (device := PortAudio(monkeypatch)).devices = [("Array", 0), ("USB", 0), ("Webcam", 0)]
    source = Microphone("1")
    device.devices = [("Array", 0), ("Webcam", 0), ("USB", 0)]
    device._terminate = Mock(side_effect=[None, device.PortAudioError])
    device._initialize = Mock(side_effect=[device.PortAudioError, None])
    monkeypatch.setattr("asr.audio.microphone._Input.blocks", Mock(side_effect=[[], [silence(1)]]))
    next(source)
    assert device.opened == [("USB", 0)] * 2


def test_a_muted_device_is_reported_once(monkeypatch, caplog):
    device, source = PortAudio(monkeypatch), Microphone()
    take(source, device.hear(np.concatenate([silence(9), hiss(1), silence(9)])))
    assert not caplog.messages
    take(source, device.hear(silence(30)))
    assert ["muted" in message for message in caplog.messages] == [True]


def test_a_slow_consumer_loses_nothing_for_a_minute_then_is_told_and_keeps_true_time(monkeypatch, caplog):
    device, source, sound = PortAudio(monkeypatch), Microphone(), hiss(70)
    kept = take(source, device.hear(sound[:960_000]))
    assert np.allclose(kept, sound[:960_000], atol=1e-4)
    assert not caplog.messages
    count = device.hear(sound)
    first = take(source, 1500)
    rest = take(source, count - 1500 + device.hear(hiss(1)))
    assert ["lost" in message for message in caplog.messages] == [True]
    assert (len(first) + len(rest), rest[:160_000].any(), rest[160_000:].any()) == (71 * 16_000, False, True)


def test_what_is_discarded_becomes_silence_of_the_same_length(monkeypatch, caplog):
    device, source = PortAudio(monkeypatch), Microphone()
    count = device.hear(hiss(15))
    source.discard()
    heard = take(source, count + device.hear(hiss(1)))
    assert (len(heard), heard[:240_000].any(), heard[240_000:].any()) == (256_000, False, True)
    assert not caplog.messages
