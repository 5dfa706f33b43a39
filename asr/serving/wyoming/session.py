"""What speech-to-text and wake-word connections share: describing the service, and the framing of audio."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from wyoming.event import Event, Eventable
from wyoming.info import Attribution, Info
from wyoming.ping import Pong

from asr.audio.pcm import NO_SAMPLES, Samples
from asr.errors import AuricleError
from asr.serving.raw import RawAudio


def artifact(name: str, description: str) -> dict[str, Any]:
    """The fields that every program and model in an `info` event has."""
    about = {"attribution": Attribution("Auricle", ""), "installed": True, "version": None}
    return {"name": name, "description": description, **about}


def strings(event: Event, field: str) -> list[str]:
    values = event.data.get(field) or []
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise AuricleError(f"{field} must be a list of strings")
    return values


class Session(ABC):
    """One connection's state. It may carry any number of audio streams, one after another."""

    # How long the client may say nothing, if that is longer than the server's limit.
    patience_s = 0.0

    def __init__(self, info: Info) -> None:
        self._info = info
        self._audio: RawAudio | None = None
        self._answered = False

    @property
    def owes_answer(self) -> bool:
        """Whether a stopping server should wait for it."""
        return False

    def answer(self, event: Event) -> Sequence[Eventable]:
        match event.type:
            case "describe":
                return [self._info]
            case "ping":
                return [Pong.from_event(event)]
            case "audio-start":
                self._start(event)
            case "audio-chunk":
                audio = self._audio or self._start(event)
                if _format(event) != audio.format:
                    audio = self._audio = RawAudio(*_format(event))
                return self.hear(audio.feed(event.payload or b""), event.data.get("timestamp"))
            case "audio-stop" if not self._answered:
                if not self._audio:
                    self.begin()
                rest, self._audio, self._answered = self._audio.flush() if self._audio else NO_SAMPLES, None, True
                return self.end(rest)
            case "transcribe" | "detect":
                self._audio, self._answered = None, False
                self.request(event)
        return []

    def _start(self, event: Event) -> RawAudio:
        self._audio, self._answered = RawAudio(*_format(event)), False
        self.begin()
        return self._audio

    @abstractmethod
    def request(self, event: Event) -> None:
        """Note what is asked of the next stream."""

    @abstractmethod
    def begin(self) -> None:
        """Start a stream, dropping any that is under way."""

    @abstractmethod
    def hear(self, samples: Samples, timestamp_ms: object) -> Sequence[Eventable]: ...

    @abstractmethod
    def end(self, samples: Samples) -> Sequence[Eventable]:
        """Take the stream's last samples."""

    def close(self) -> None:  # noqa: B027
        """Give back whatever a stream holds."""


def _format(event: Event) -> tuple[Any, Any, Any]:
    return event.data.get("rate"), event.data.get("width"), event.data.get("channels")
