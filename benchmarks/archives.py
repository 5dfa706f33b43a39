"""Many files on several cores against one: `python -m benchmarks.archives FOLDER`. It needs Linux's CPU affinity."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from asr.terminal import run_script


def main(folder: Path, model: str = "base.en", cores: int = 2) -> None:
    """Time the whole command under its defaults, given one core and then several.

    Example: python -m benchmarks.archives LibriSpeech/test-clean
    """
    seconds, outputs = [], []
    for count in (1, cores):
        confine = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:count])
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "asr.cli", "transcribe", str(folder), "--model", model]
            started_s = time.perf_counter()
            subprocess.run([*command, "--output-dir", out], check=True, preexec_fn=confine)
            seconds.append(time.perf_counter() - started_s)
            outputs.append({path.relative_to(out): path.read_bytes() for path in Path(out).rglob("*.txt")})
    print(f"{len(outputs[0])} files: {seconds[0]:.1f} s on one core, {seconds[1]:.1f} s on {cores}")
    print(f"{seconds[0] / seconds[1]:.2f}x, with {'the same' if outputs[0] == outputs[1] else 'different'} transcripts")


if __name__ == "__main__":
    run_script(main)
