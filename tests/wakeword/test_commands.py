import json
import re
import subprocess
import sys
from contextlib import nullcontext
from inspect import getmodule

import numpy as np
import pytest

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import to_int16, write_wav
from tests.support import command, hiss, refusal, run, sentences, shared
from wakeword import Detector
from wakeword.cli.listen import listen

LISTEN = ("wakeword", "listen", "--word", "alexa")


@pytest.fixture
def twice(example, say, tmp_path):
    write_wav(tmp_path / "twice.wav", np.concatenate([say("election"), hiss(1), example, example]))
    return tmp_path / "twice.wav"


def test_once_stops_at_the_first_and_fails_without_one(twice):
    assert len(run(*LISTEN, "--once", "--input", twice).stdout.splitlines()) == 1
    assert "not heard" in refusal("wakeword", "listen", "--word", "computer", "--once", "--input", twice)


def test_exec_gets_the_word_in_its_environment_and_a_failure_does_not_stop_the_listening(twice):
    done = run(*LISTEN, "--json", "--input", twice, "--exec", 'echo "$WAKEWORD at $WAKEWORD_TIME"; exit 3')
    lines = done.stdout.splitlines()
    assert lines[1::2] == [f"alexa at {json.loads(line)['time']}" for line in lines[::2]] != []
    assert done.stderr.count("status 3") == 2


def test_what_the_microphone_hears_while_exec_replies_wakes_nothing(example, monkeypatch, capsys):
    class Microphone:
        """By the end of the first command, it has heard the reply too."""

        backlog = np.concatenate([example, example])

        def __iter__(self):
            return iter(np.array_split(self.backlog, 300))

        def discard(self):
            self.backlog[:] = 0

    monkeypatch.setattr(getmodule(listen), "open_source", lambda *_: nullcontext(Microphone()))
    listen(["alexa"], action="exit 0")
    assert capsys.readouterr().out.count("alexa") == 1


def test_debug_names_the_stage_and_saved_clips_hold_the_word(twice, tmp_path):
    done = run(*LISTEN, "--input", twice, "--debug", "--save-clips", tmp_path / "clips")
    assert re.search(r"(?m)^[01]\.\d+ s  alexa  dropped by the (word GRU|listener|verifier)", done.stderr)
    assert done.stderr.count("detected") == len(done.stdout.splitlines()) == 2
    detector = Detector(["alexa"])
    assert [len(detector.feed(read_audio(path)) + detector.flush()) for path in find_audio(tmp_path / "clips")] == [
        1,
        1,
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory as Linux reports it")
def test_no_verify_needs_no_download_and_under_100_mb(example, tmp_path):
    """On bare PCM, as from a microphone: FFmpeg, which files need, takes 18 MB more."""
    arguments = command(*LISTEN, "--no-verify", "--input", "-")
    # A small parent, since a child starts with its parent's peak.
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    bare = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "AURICLE_CACHE": str(tmp_path)}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], input=to_int16(example).tobytes(), env=bare
    )
    detection, peak_kb = printed.splitlines()
    assert detection.startswith(b"alexa ")
    assert int(peak_kb) * 1024 < 100e6
    assert not list(tmp_path.iterdir())


def test_record_saves_each_saying_and_overwrites_nothing(alexas, tmp_path):
    parts = [alexas[0], np.concatenate(sentences(3)[0]), *alexas[1:3]]
    write_wav(tmp_path / "take.wav", np.concatenate([part for clip in parts for part in (clip, hiss(2))]))
    arguments = ("wakeword", "record", "Alexa!", "--out", tmp_path / "mine", "--input", tmp_path / "take.wav")
    assert "too long" in run(*arguments, "--count", 2).stderr
    assert "after 3 of 5" in run(*arguments, check=False).stderr
    detector = Detector(["alexa"])
    assert [len(detector.feed(read_audio(path)) + detector.flush()) for path in find_audio(tmp_path / "mine")] == [
        1
    ] * 5


def test_evaluate_counts_what_the_detector_would_do(example, real, tmp_path):
    (tmp_path / "no").mkdir()
    write_wav(tmp_path / "no" / "slip.wav", np.concatenate([*real("jarvis")[:5], example]))
    folders = ("--positives", shared("wake/alexa"), "--negatives", tmp_path / "no")
    table = run("wakeword", "evaluate", "--word", "alexa", *folders, "--plot", tmp_path / "curve.png").stdout
    detector = Detector(["alexa"])
    missed = sum(not detector.feed(clip) + detector.flush() for clip in real("alexa"))
    assert re.search(rf"(?m)^ +0\.5 +{missed} +[\d.]+% +1 ", table)
    assert "slip.wav at " in table
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
