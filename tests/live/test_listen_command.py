import json
import signal

from asr.audio.pcm import to_int16
from tests.microphone import listening, play, sound_server, wait_for, watched_terminal
from tests.support import EXAMPLE, EXAMPLE_TEXT, refusal, run, words

LISTEN = ("asr", "listen", "--threads", "1")


def test_a_pipe_prints_the_finals_of_a_files_events(example):
    events = [json.loads(line) for line in run(*LISTEN, "--input", EXAMPLE, "--json").stdout.splitlines()]
    assert all(list(event) == ["text", "final", "start", "end", "time"] for event in events)
    assert not events[0]["final"]
    printed = run(*LISTEN, "--input", "-", stdin=to_int16(example).tobytes()).stdout
    assert printed.splitlines() == [event["text"] for event in events if event["final"]]
    assert words(printed) == EXAMPLE_TEXT


def test_bad_input_gives_one_line():
    assert "none.wav: No such file" in refusal(*LISTEN, "--input", "none.wav")
    assert "not both" in refusal(*LISTEN, "--input", EXAMPLE, "--mic", "usb")


def test_a_virtual_microphone_shows_words_on_the_terminal_and_prints_sentences(tmp_path):
    terminal, shows = watched_terminal()
    with sound_server(tmp_path) as env, listening(LISTEN, env | {"TERM": "xterm"}, terminal) as process:
        wait_for(lambda: shows("dBFS"))
        play(EXAMPLE, env)
        wait_for(lambda: shows("bread"))
        printed = process.stdout.readline() + process.stdout.readline()
        process.send_signal(signal.SIGINT)
        wait_for(lambda: shows("") and process.poll() is not None)
    assert words(printed) == EXAMPLE_TEXT
    assert (process.returncode, shows("Traceback")) == (130, False)
