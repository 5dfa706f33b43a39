"""Whatever is wrong with a file: no traceback, no hang, no runaway memory, and nothing half-written."""

import json
import os
import shutil
import subprocess
from itertools import cycle, islice

import pytest

from tests import damage
from tests.stored_files import RECOGNIZER, STORED, stored_model
from tests.support import EXAMPLE, ROOT, command, save

CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "ogg": "libopus", "mp4": "aac", "mkv": "libopus"}
QUICK = "--model", damage.MODEL, "--threads", "1"
TRANSCRIBE = "asr", "transcribe", "--output-dir", "out", "--output-format", "json"


@pytest.fixture(scope="module")
def originals(tmp_path_factory, example):
    folder = tmp_path_factory.mktemp("originals")
    for suffix, codec in CODECS.items():
        save(folder / f"clip.{suffix}", example[54_000:80_000], codec=codec, video=suffix == "mkv")
    (folder / "clips.tsv").write_text("path\ttext\nclip.wav\tAlexa\nclip.flac\tAlexa, set\n")
    (folder / "clips.csv").write_text('path,text\r\nclip.wav,"Alexa, set"\r\n', "utf-16")
    (folder / "clips.jsonl").write_text('{"path": "clip.wav", "text": "Alexa", "duration": 1.6}\n')
    shutil.copy(RECOGNIZER, folder / "checkpoint.pt")
    shutil.copy(STORED / "word-v1.onnx", folder / "word.onnx")
    shutil.copy(STORED / "word-v1.pt", folder / "word.pt")
    shutil.copytree(stored_model(tmp_path_factory.getbasetemp()), folder / "model")
    return folder


def kinds():
    """(the file to damage, the command that reads it)"""
    audio = [f"clip.{suffix}" for suffix in CODECS]
    yield from ((name, (*TRANSCRIBE, name, *QUICK)) for name in audio)
    yield from ((name, ("wakeword", "listen", "--word", "alexa", "--input", name)) for name in audio[:3])
    yield from ((name, ("asr", "listen", "--input", name, *QUICK)) for name in audio[3:5])
    yield from ((f"clips.{kind}", ("asr", "evaluate", f"clips.{kind}", *QUICK)) for kind in ("tsv", "csv", "jsonl"))
    settings = "config.json", "generation_config.json", "tokenizer.json", "sinks.json"
    for name in (*settings, "model.safetensors", "ctc.safetensors", "graphs.int8.zip"):
        yield f"model/{name}", (*TRANSCRIBE, "clip.wav", "--model", "model", "--threads", "1")
    yield "word.onnx", ("wakeword", "listen", "--word", "word.onnx", "--input", EXAMPLE)
    yield "checkpoint.pt", ("asr", "export", "checkpoint.pt", "--out", "out")
    yield "word.pt", ("wakeword", "export", "word.pt", "--out", "out.onnx")


def fault_of(status, folder):
    messages = (folder / "stderr").read_text("utf-8")
    errors = [line for line in messages.splitlines() if line.startswith("error: ")]
    if status not in (0, 1) or "Traceback" in messages or "Warning" in messages or "out of memory" in messages:
        return f"status {status}: {messages[-600:]}"
    if len(errors) != status:
        return f"status {status} with {len(errors)} error lines: {messages[-600:]}"
    if scraps := list(folder.rglob(".partial-*")):
        return f"left {scraps}"
    for path in folder.glob("out/clip.json"):
        json.loads(path.read_bytes())
    return None


@pytest.mark.parametrize("count", [50, pytest.param(1000, marks=pytest.mark.slow)])
def test_damaged_copies(originals, tmp_path, count):
    faults, refused = [], 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("python", "-m", "tests.damage"), cwd=ROOT, **pipes) as runner:
        for seed, (name, arguments) in enumerate(islice(cycle(kinds()), count)):
            folder = shutil.copytree(originals, tmp_path / str(seed), copy_function=os.link)
            (folder / name).unlink()
            (folder / name).write_bytes(damage.damaged((originals / name).read_bytes(), seed))
            env = {"AURICLE_CACHE": str(folder / "cache")} if name.startswith("model/") else {}
            case = {"folder": str(folder), "command": [*map(str, arguments)], "env": env}
            print(json.dumps(case), file=runner.stdin, flush=True)
            status = int(runner.stdout.readline())
            refused += status == 1
            if fault := fault_of(status, folder):
                faults.append(f"seed {seed}, {name}, {' '.join(case['command'][:2])}: {fault}")
            else:
                shutil.rmtree(folder)
    assert not faults, "\n\n".join(faults)
    assert count / 5 < refused < count, "the damage must matter, and the commands must work without it"
