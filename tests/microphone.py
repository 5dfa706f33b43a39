"""A virtual microphone, and commands that listen to it."""

import os
import pty
import select
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import partial

from tests.support import command, program


@contextmanager
def sound_server(folder):
    """A private PulseAudio whose only input hears what is played into it, in stereo at 48 kHz."""
    socket = folder / "socket"
    modules = (
        f"module-native-protocol-unix auth-anonymous=1 socket={socket}",
        "module-null-sink rate=48000 norewinds=1",
    )
    arguments = [
        program("pulseaudio"),
        "-n",
        "--exit-idle-time=-1",
        "--use-pid-file=no",
        *(f"--load={each}" for each in modules),
    ]
    private = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    env = os.environ | {"PULSE_SERVER": f"unix:{socket}"}
    with subprocess.Popen(arguments, env=env | private, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(
                lambda: b"monitor" in subprocess.run([program("pactl"), "info"], env=env, capture_output=True).stdout
            )
            yield env
        finally:
            server.kill()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def watched_terminal():
    """A terminal to hand to a command, and a function that says whether it has shown some text yet."""
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 65_536))
        return text.encode() in shown

    return terminal, shows


def play(path, env):
    subprocess.run([program("paplay"), path], env=env, check=True, timeout=60)


@contextmanager
def listening(arguments, env, stderr):
    # A test run that was started in the background ignores Ctrl+C, and its children would inherit that.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"env": env, "stdout": subprocess.PIPE, "stderr": stderr, "text": True, "preexec_fn": heed_interrupts}
    with subprocess.Popen(command(*arguments), **options) as process:
        try:
            yield process
        finally:
            process.kill()
