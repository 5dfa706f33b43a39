import onnxruntime
import pytest

import asr
from asr import runtime
from asr.runtime import Device, Hardware, usable_cores


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(runtime.os, "sched_getaffinity", lambda _: range(16), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


@pytest.mark.filterwarnings("ignore")
def test_cuda_that_is_listed_but_does_not_work_is_not_used(monkeypatch):
    if Hardware().uses_cuda():
        pytest.skip("this machine has CUDA")
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    monkeypatch.setattr(runtime, "_cuda_works", runtime._cuda_works.__wrapped__)
    assert not Hardware(device=Device.AUTO).uses_cuda()
    with pytest.raises(asr.AuricleError, match="pip uninstall onnxruntime onnxruntime-gpu"):
        asr.load("tiny.en", device="cuda")


def test_a_gpu_package_that_was_overwritten_is_an_error_and_not_a_cpu_run(monkeypatch, tmp_path):
    (tmp_path / "onnxruntime_gpu-1.32.0.dist-info").mkdir()
    monkeypatch.setattr(onnxruntime, "__file__", str(tmp_path / "onnxruntime" / "__init__.py"))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(runtime, "_cuda_works", runtime._cuda_works.__wrapped__)
    assert not Hardware(device=Device.CPU).uses_cuda()
    with pytest.raises(asr.AuricleError, match="overwritten"):
        Hardware().uses_cuda()
