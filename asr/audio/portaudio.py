"""Finding and opening PortAudio's inputs."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from asr.errors import AuricleError


@dataclass(frozen=True)
class InputDevice:
    number: int
    name: str
    is_default: bool
    host_api: int
    # Every device offers its own rate, and some offer neither 16 kHz nor mono.
    rate: int
    channels: int


def inputs() -> list[InputDevice]:
    sounddevice = _sounddevice()
    return [
        InputDevice(
            each["index"],
            each["name"],
            each["index"] == sounddevice.default.device[0],
            each["hostapi"],
            round(each["default_samplerate"]),
            min(each["max_input_channels"], 2),
        )
        for each in sounddevice.query_devices()
        if each["max_input_channels"]
    ]


def find_input(wanted: str | None) -> InputDevice:
    """By its number or part of its name, or else the default."""
    if not (devices := inputs()):
        raise AuricleError("no microphone found: connect one, or give --input FILE")
    if not wanted:
        found = [each for each in devices if each.is_default]
    elif wanted.isdecimal():
        found = [each for each in devices if each.number == int(wanted)]
    else:
        found = [each for each in devices if wanted.casefold() in each.name.casefold()]
        found = [each for each in found if wanted.casefold() == each.name.casefold()] or found
    # Windows lists each microphone once for every host API. sounddevice's own search takes those for rivals.
    if len(rivals := [each for each in found if each.host_api == found[0].host_api]) == 1:
        return found[0]
    fault = f"{len(rivals) or 'no'} microphones match {wanted!r}" if wanted else "no microphone is the default"
    choices = ", ".join(f"{each.number} ({each.name})" for each in rivals or devices)
    raise AuricleError(f"{fault}: --mic takes one of {choices}")


def start(device: InputDevice, block_s: float, callback: Callable[..., None]) -> Any:
    """Return a running stream, to be closed."""
    sounddevice = _sounddevice()
    try:
        with ExitStack() as on_failure:
            stream = sounddevice.InputStream(
                device.rate, round(device.rate * block_s), device.number, device.channels, "float32", callback=callback
            )
            on_failure.callback(stream.close)
            stream.start()
            on_failure.pop_all()
    except sounddevice.PortAudioError as error:
        raise AuricleError(
            f"cannot open the microphone {device.name!r} ({error}): close any program that holds it, or give --mic"
        ) from error
    return stream


def rescan() -> None:
    """PortAudio lists devices only when it starts, and sounddevice has no public way to restart it."""
    sounddevice = _sounddevice()
    with suppress(sounddevice.PortAudioError):  # The last restart failed, so there is nothing to end.
        sounddevice._terminate()
    try:
        sounddevice._initialize()
    except sounddevice.PortAudioError as error:
        raise _not_started(error) from error


def _sounddevice() -> Any:
    try:
        import sounddevice  # Imported late: it loads PortAudio, which files do not need.
    except OSError as error:
        raise AuricleError("a microphone needs PortAudio: install it (`apt install libportaudio2`)") from error
    except Exception as error:  # The import starts PortAudio, and its error's class is lost with the module.
        raise _not_started(error) from error
    return sounddevice


def _not_started(error: Exception) -> AuricleError:
    return AuricleError(f"PortAudio cannot start ({error}): check the sound server")
