import pytest

from tests.support import EXAMPLE, EXAMPLE_TEXT, refusal, run, words

WITHOUT = """
import sys
for name in sys.argv.pop(1).split():
    sys.modules[name] = None
from asr.cli import main
main()
"""


@pytest.mark.parametrize(
    ("extra", "missing", "arguments"),
    [
        ("train", "torch", ["train", "clips.tsv", "--out", "model"]),
        ("train", "torch", ["export", "checkpoint.pt", "--out", "model"]),
        ("cluster", "ray", ["transcribe", EXAMPLE, "--ray", "auto"]),
        ("serve", "starlette uvicorn wyoming", ["serve"]),
    ],
)
def test_a_missing_extra_names_its_install_line(extra, missing, arguments):
    assert f"the {extra} extra: run `pip install" in refusal("python", "-c", WITHOUT, missing, *arguments)


def test_transcribing_imports_nothing_slow(recognizer):
    slow = "torch ray starlette uvicorn huggingface_hub jiwer jinja2 sounddevice charset_normalizer"
    assert words(run("python", "-c", WITHOUT, slow, "transcribe", EXAMPLE).stdout) == EXAMPLE_TEXT


def test_a_model_is_fetched_ahead_listed_used_offline_and_removed(tmp_path):
    cache = {"AURICLE_CACHE": str(tmp_path / "cache")}
    offline = cache | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "empty"),
        "HF_HUB_CACHE": str(tmp_path / "empty"),
    }
    run("asr", "models", "fetch", "tiny.en", env=cache)
    assert run("asr", "models", env=offline).stdout.splitlines()[1].split()[:1] == ["tiny.en"]
    assert words(run("asr", "transcribe", EXAMPLE, "--model", "tiny.en", env=offline).stdout) == EXAMPLE_TEXT
    assert "removed tiny.en" in run("asr", "models", "remove", "tiny.en", env=offline).stdout
    assert "not in the cache" in refusal("asr", "models", "remove", "tiny.en", env=offline)
    assert not list(tmp_path.rglob("*.onnx"))


def test_devices_lists_providers_and_names_the_fix_for_cuda():
    shown = run("asr", "devices", env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    assert "CPUExecutionProvider" in shown
    assert "onnxruntime-gpu" in shown
    assert shown.partition("Microphones")[2].count("\n") > 1
