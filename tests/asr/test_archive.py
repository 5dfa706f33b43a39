import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from asr import Options
from asr.archive.batch import Batch
from asr.archive.hearing import Setup
from asr.archive.plan import make_plan
from asr.runtime import ONE_THREAD
from asr.writers import Format, Writer
from tests import ray_cluster
from tests.processes import until
from tests.support import EXAMPLE, EXAMPLE_TEXT, ROOT, command, refusal, save, silence, words

SETUP = Setup("tiny.en", ONE_THREAD, Options())
TXT = {Format.TXT: Writer()}


def put(path, source=EXAMPLE):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


def visible(folder):
    """Everything but the receipts, with its text."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".auricle" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def test_the_walk_mirrors_folders_and_passes_over_what_is_not_a_recording(tmp_path):
    for name in ("a.wav", "a.MP3", "日本/v1.2.mp4", "日本/a.wav", "日本/._a.wav", ".trash/b.wav", "notes.txt"):
        put(tmp_path / "in" / name)
    put(tmp_path / "elsewhere" / "c.flac")
    (tmp_path / "in" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in" / "日本" / "loop").symlink_to(tmp_path / "in")
    os.mkfifo(tmp_path / "in" / "pipe.wav")

    def outputs(*names):
        plan = make_plan([tmp_path / name for name in names], Path(), [Format.SRT])
        assert not plan.faults
        return {job.outputs[Format.SRT].as_posix() for job in plan.jobs}

    assert outputs("in") == {"a.wav.srt", "a.MP3.srt", "linked/c.srt", "日本/a.srt", "日本/v1.2.srt"}
    assert outputs("in/日本", "elsewhere") == {"日本/a.srt", "日本/v1.2.srt", "elsewhere/c.srt"}


def test_finished_files_are_skipped_until_they_or_the_settings_change(tmp_path, example):
    source, out = put(tmp_path / "in" / "sub" / "a.wav"), tmp_path / "out"
    transcript, batch = out / "sub" / "a.txt", Batch(SETUP, TXT, out)

    def rewrites(batch):
        before = transcript.stat().st_ino if transcript.exists() else None
        assert batch.run([tmp_path / "in"])
        return transcript.stat().st_ino != before

    assert rewrites(batch)
    assert words(transcript.read_text()) == EXAMPLE_TEXT
    assert not rewrites(batch)
    assert not rewrites(replace(batch, writers=TXT | {Format.SRT: Writer(Format.SRT)}))
    assert "-->" in (out / "sub" / "a.srt").read_text()
    save(source, example[:50_000])
    assert rewrites(batch)
    assert words(transcript.read_text()).endswith("soon")
    assert rewrites(replace(batch, setup=replace(SETUP, options=Options(beam_size=2))))
    assert set(visible(out)) == {"sub/a.txt", "sub/a.srt"}


def test_a_persons_own_or_corrected_file_is_never_lost(tmp_path):
    put(tmp_path / "a.wav")
    (tmp_path / "a.txt").write_text("my notes")
    batch = Batch(SETUP, TXT, tmp_path)
    assert batch.run([tmp_path])
    (tmp_path / "a.txt").write_text("corrected")
    assert batch.run([tmp_path])
    assert (tmp_path / "a.txt").read_text() == "corrected"
    assert replace(batch, setup=replace(SETUP, options=Options(iso_dates=True))).run([tmp_path])
    assert [path.read_text() for path in sorted(tmp_path.glob("*.bak"))] == ["my notes", "corrected"]
    assert words((tmp_path / "a.txt").read_text()) == EXAMPLE_TEXT


def test_failed_files_are_reported_each_time_and_stop_nothing(tmp_path, capsys):
    put(tmp_path / "in" / "good.wav")
    (tmp_path / "in" / "cut.wav").write_bytes(EXAMPLE.read_bytes()[:100_000])
    (tmp_path / "in" / "empty.mp3").touch()
    for _ in range(2):
        assert not Batch(SETUP, TXT, tmp_path / "out").run([tmp_path / "in"])
        cut, empty = (line for line in capsys.readouterr().err.splitlines() if line.startswith("error"))
        assert "cut.wav: it breaks off" in cut
        assert "empty.mp3: it is not" in empty
    assert set(visible(tmp_path / "out")) == {"good.txt", "cut.txt"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory, example):
    """A folder that is worth sharing, and what one process makes of it."""
    folder = tmp_path_factory.mktemp("archive")
    for number in range(6):
        (folder / "in" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        save(folder / "in" / str(number % 2) / f"{number}.wav", np.r_[silence(number), example, silence(2), example])
    assert Batch(SETUP, {kind: Writer(kind) for kind in (Format.TXT, Format.SRT)}, folder / "out").run([folder / "in"])
    expected = visible(folder / "out")
    assert len(expected) == 12
    assert words(expected["1/5.txt"]) == f"{EXAMPLE_TEXT} {EXAMPLE_TEXT}"
    return folder / "in", expected


def start(folder, *options, env=None):
    arguments = command("asr", "transcribe", folder, "--model", "tiny.en", *options)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(arguments, cwd=ROOT, env=os.environ | (env or {}), **pipes)


def kill_a_busy_worker(parent, running, folder):
    """Stop each worker to look at it, so that the one killed surely has a recording open."""

    def busy():
        for each in psutil.Process(parent.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if re.search("spawn_main|^ray::hear", " ".join(each.cmdline())):
                    each.suspend()
                    if any(str(folder) in file.path for file in each.open_files()):
                        return each
                    each.resume()
        return None

    until(busy, running).kill()


def test_a_worker_killed_midway_changes_nothing(archive, tmp_path):
    folder, expected = archive
    running = start(folder, "--output-dir", tmp_path, "--output-format", "txt,srt", "--threads", 2)
    kill_a_busy_worker(running, running, folder)
    assert running.communicate()[1].splitlines()[-1] == "6 transcribed, 0 already finished, 0 failed."
    assert (running.returncode, visible(tmp_path)) == (0, expected)


def test_shared_files_reach_standard_output_in_order(archive):
    lines = start(archive[0], "--output-format", "json", "--threads", 2).communicate()[0].splitlines()
    assert [round(json.loads(line)["segments"][0]["start"]) for line in lines] == [0, 2, 4, 1, 3, 5]


def test_ray_with_a_worker_killed_midway_gives_the_same_outputs(archive, tmp_path):
    folder, expected = archive
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("python", ray_cluster.__file__), cwd=tmp_path, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        options = "--output-dir", tmp_path, "--output-format", "txt,srt", "--ray", address
        running = start(folder, *options, env=ray_cluster.ENVIRONMENT)
        kill_a_busy_worker(cluster, running, folder)
        assert running.communicate()[1].splitlines()[-1] == "6 transcribed, 0 already finished, 0 failed."
    assert (running.returncode, visible(tmp_path)) == (0, expected)


def test_an_address_with_no_cluster_is_refused():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"no Ray cluster at {address}" in refusal("asr", "transcribe", EXAMPLE, "--ray", address)
