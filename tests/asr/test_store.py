import errno
import json
import os
import shutil
import subprocess

import ml_dtypes
import pytest
from safetensors.numpy import load_file, save_file

import asr
from asr.ctc.alphabet import LETTERS
from asr.models import hub, store
from asr.models.architecture import Precision
from asr.models.checkpoint import HEAD_FILE, SHIPPED_HEADS, Checkpoint
from asr.runtime import Hardware
from tests.support import EXAMPLE, EXAMPLE_TEXT, command, program, words


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(store.CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Checkpoint.open("tiny.en").folder, tmp_path / "mine")


def hears_the_example(model):
    return words(asr.load(model).transcribe(EXAMPLE).text) == EXAMPLE_TEXT


def test_a_size_a_hub_name_and_a_folder_share_one_entry(cache, folder):
    assert (
        len({store.prepare(name, Precision.INT8) for name in ("tiny.en", "openai/whisper-tiny.en", str(folder))}) == 1
    )


def test_a_cached_model_never_asks_the_hub_and_writes_nothing(cache, monkeypatch):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*")}

    store.prepare("tiny.en", Precision.INT8)
    before = stamps()
    monkeypatch.setattr(hub, "fetch", lambda *_: pytest.fail("the hub was asked"))
    assert hears_the_example("tiny.en")
    assert stamps() == before


def test_changed_weights_in_bfloat16_shards_get_their_own_entry_and_sinks(cache, folder):
    before = store.prepare(str(folder), Precision.INT8)
    weights = [
        (name, each.astype(ml_dtypes.bfloat16)) for name, each in load_file(folder / "model.safetensors").items()
    ]
    (folder / "model.safetensors").unlink()
    for shard in (0, 1):
        save_file(dict(weights[shard::2]), folder / f"model-0000{shard + 1}-of-00002.safetensors")
    assert hears_the_example(str(folder))
    after = store.prepare(str(folder), Precision.INT8)
    assert after != before
    assert 1490 in json.loads((after / "sinks.json").read_bytes())


def test_a_folders_own_head_gets_its_own_entry_which_can_be_listed_and_removed(cache, folder):
    shipped = store.prepare("tiny.en", Precision.INT8)
    head = load_file(SHIPPED_HEADS / f"{Checkpoint(folder).digest()}.safetensors")
    head["spelling.classifier.bias"][LETTERS.index("e")] = -100
    save_file(head, folder / HEAD_FILE)
    assert "e" not in asr.load(str(folder)).transcribe(EXAMPLE, asr.Options(decoder="ctc")).text != ""
    assert {each.source for each in store.cached()} == {"openai/whisper-tiny.en", str(folder)}
    store.remove(str(folder))
    assert [each.folder for each in store.cached()] == [shipped]


def test_a_cpu_that_needs_seven_bits_gets_its_own_entry(cache, monkeypatch):
    entries = set()
    for bits in (8, 7):
        monkeypatch.setattr(store, "safe_weight_bits", lambda bits=bits: bits)
        entries.add(store.prepare("tiny.en", Precision.INT8))
    assert len(entries) == 2
    assert hears_the_example("tiny.en")


@pytest.mark.slow
def test_a_cpu_without_vnni_hears_the_same_words(cache):
    # Valgrind offers programs AVX2 and nothing newer.
    script = "import asr, sys; print(asr.load('tiny.en', threads=1).transcribe(sys.argv[1]).text)"
    done = subprocess.run(
        [program("valgrind"), "--tool=none", *command("python", "-c", script, EXAMPLE)], capture_output=True, check=True
    )
    assert words(done.stdout.decode()) == EXAMPLE_TEXT
    assert [each.precision for each in store.cached()] == ["int7"]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), asr.AuricleError)],
)
def test_a_broken_first_run_leaves_no_broken_cache(cache, monkeypatch, fault, raised):
    tensor = Checkpoint.tensor

    def failing(checkpoint, name):
        if name.startswith("decoder"):
            raise fault
        return tensor(checkpoint, name)

    with monkeypatch.context() as patch, pytest.raises(raised):  # noqa: PT012
        patch.setattr(Checkpoint, "tensor", failing)
        asr.load("tiny.en")
    assert not list((cache / "models").iterdir())
    assert hears_the_example("tiny.en")


def test_two_first_runs_at_once(cache):
    arguments = command("asr", "transcribe", EXAMPLE, "--model", "tiny.en")
    runs = [subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=os.environ) for _ in range(2)]
    assert [words(each.communicate()[0]) for each in runs] == [EXAMPLE_TEXT] * 2
    assert len(list((cache / "models").iterdir())) == 1


def test_a_cache_that_cannot_be_written_names_the_setting(cache):
    cache.write_text("a file, where the folder should be")
    with pytest.raises(asr.AuricleError, match="set AURICLE_CACHE"):
        asr.load("tiny.en")


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("model.safetensors", "text", "damaged weights"),
        ("config.json", '{"d_model": 100}', "not one of Whisper's sizes"),
        ("config.json", "[", "not a JSON object"),
        ("tokenizer.json", None, "has no tokenizer.json"),
    ],
)
def test_a_damaged_checkpoint_names_its_fault(cache, folder, name, contents, message):
    (folder / name).unlink()
    if contents:
        (folder / name).write_text(contents)
    with pytest.raises(asr.AuricleError, match=message):
        asr.load(str(folder))


def test_cuda_that_is_not_there_is_an_error_and_not_a_cpu_run():
    if Hardware().uses_cuda():
        pytest.skip("this machine has CUDA")
    with pytest.raises(asr.AuricleError, match="onnxruntime-gpu"):
        asr.load("tiny.en", device="cuda")
