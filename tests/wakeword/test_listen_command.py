import json
import signal
import subprocess
import time
from contextlib import ExitStack

import numpy as np

from asr.audio.pcm import to_int16, write_wav
from tests.microphone import listening, play, sound_server, wait_for, watched_terminal
from tests.support import EXAMPLE, program, refusal, run, silence

LISTEN = ("wakeword", "listen", "--word", "alexa")


def test_a_file_and_both_kinds_of_pipe_give_the_same_detection(example):
    from_file = run(*LISTEN, "--json", "--input", EXAMPLE).stdout
    assert list(json.loads(from_file)) == ["word", "start", "end", "time", "score"]
    for piped in (EXAMPLE.read_bytes(), to_int16(example).tobytes()):
        assert run(*LISTEN, "--json", "--input", "-", stdin=piped).stdout == from_file


def test_bad_input_gives_one_line():
    assert "none.wav: No such file" in refusal(*LISTEN, "--input", "none.wav")
    assert "not an audio or video file" in refusal(*LISTEN, "--input", "README.md")


def test_a_missing_microphone_gives_one_line():
    line = refusal(*LISTEN, "--mic", "no such device")
    assert "microphone" in line


def test_missing_portaudio_gives_one_line(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    assert "needs PortAudio" in refusal(*LISTEN, env={"PYTHONPATH": str(tmp_path)})


def test_real_clips_through_a_virtual_microphone_on_a_terminal(alexas, tmp_path):
    write_wav(tmp_path / "five.wav", np.concatenate([part for clip in alexas[:5] for part in (clip, silence(0.7))]))
    terminal, shows = watched_terminal()
    with sound_server(tmp_path) as env, listening((*LISTEN, "--json"), env | {"TERM": "xterm"}, terminal) as process:
        wait_for(lambda: shows("dBFS"))
        with subprocess.Popen([program("paplay"), tmp_path / "five.wav"], env=env) as player:
            wait_for(lambda: shows("█" * 15) & (player.poll() is not None))
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        wait_for(lambda: shows("") and process.poll() is not None)
        assert [json.loads(line)["word"] for line in process.stdout] == ["alexa"] * 5
    assert (process.returncode, shows("Traceback")) == (130, False)


def test_a_microphone_that_goes_is_waited_for_and_then_reported(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as stderr, ExitStack() as server:
        env = server.enter_context(sound_server(tmp_path))
        with listening((*LISTEN, "--json"), env, stderr) as process:
            wait_for(lambda: "Listening" in log.read_text())
            server.close()
            wait_for(lambda: "stopped" in log.read_text())
            with sound_server(tmp_path):
                wait_for(lambda: "is back" in log.read_text())
                play(EXAMPLE, env)
            assert process.wait(60) == 1
            assert json.loads(process.stdout.read())["word"] == "alexa"
    assert log.read_text().splitlines()[-1].startswith("error: the microphone has been gone")
