"""Fetching, from a stand-in for the hub on loopback."""

import hashlib
import json
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.microphone import listening
from tests.support import refusal, run

COMMIT = "a" * 40
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
FILES = ["config.json", *SHARDS, "model.fp32-00001-of-00001.safetensors"]
FETCH = """
from asr.models import hub
from asr.terminal import run_script

def main(repository: str, patterns: list[str]):
    print(*sorted(path.name for path in hub.fetch(repository, patterns).iterdir()))

run_script(main)
"""
WEIGHTS = ("python", "-c", FETCH, "our/model", "config.json", "model*.safetensors")


class Hub(BaseHTTPRequestHandler):
    """One repository, in which each file holds its own name."""

    def do_HEAD(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        if "our/model" not in self.path:
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()
            return b""
        if self.path.startswith("/api/"):
            body = json.dumps({"id": "our/model", "sha": COMMIT, "siblings": [{"rfilename": each} for each in FILES]})
        else:
            body = name
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body.encode()).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body.encode()

    def do_GET(self):
        state = self.server.state
        state.asked.append(self.path)
        if self.path.endswith(SHARDS[1]) and not state.flowing.is_set():
            state.stalled.set()
            state.flowing.wait()
        else:
            self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.state = SimpleNamespace(asked=[], flowing=threading.Event(), stalled=threading.Event())
        server.state.flowing.set()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_VERBOSITY"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.state
        server.state.flowing.set()
        server.shutdown()


def test_weights_are_fetched_in_one_precision_with_one_line_and_never_asked_for_again(hub):
    first = run(*WEIGHTS)
    assert first.stdout.split() == ["config.json", *SHARDS]
    assert first.stderr == "Downloading our/model from the Hugging Face hub.\n"
    hub.asked.clear()
    again = run(*WEIGHTS)
    assert (again.stdout, again.stderr, hub.asked) == (first.stdout, "", [])


def test_ctrl_c_stops_a_download_and_the_next_run_finishes_it(hub):
    hub.flowing.clear()
    with listening(WEIGHTS, None, subprocess.DEVNULL) as process:
        assert hub.stalled.wait(60)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    hub.flowing.set()
    assert run(*WEIGHTS).stdout.split() == ["config.json", *SHARDS]


@pytest.mark.parametrize(
    ("arguments", "env", "fault"),
    [
        (("our/model", "voices/*.bin"), {}, "it has no voices/*.bin"),
        (("no/such", "config.json"), {}, "there is no such model"),
        (("our/model", "config.json"), {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE forbids"),
    ],
)
def test_a_failure_is_one_line(hub, arguments, env, fault):
    assert fault in refusal("python", "-c", FETCH, *arguments, env=env)
