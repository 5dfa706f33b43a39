"""Measure and record published checkpoints' sinks: `python -m training.recipes.sinks base.en ...`."""

import json

from asr.models.architecture import Precision
from asr.models.store import prepare
from asr.recognizer.model import Model
from asr.recognizer.sinks import KNOWN_SINKS, measure_padding
from asr.runtime import Device, Hardware
from asr.terminal import run_script


def main(models: list[str], lean: bool = False, merged: float = 0) -> None:
    """Record each model's sinks, so that its users skip the measuring on first use.

    Give --lean, and --merged with a share, only for weights whose WER has been measured with them.

    Example: python -m training.recipes.sinks base.en --lean --merged 0.8
    """
    known = json.loads(KNOWN_SINKS.read_bytes())
    for name in models:
        model = Model(prepare(name, Precision.INT8), Hardware(device=Device.CPU))
        sinks = measure_padding(model).sinks
        known[model.digest] = {"model": name, "lean": lean, "merged": merged, "sinks": sinks}
        lines = (f' "{digest}": {json.dumps(entry)}' for digest, entry in known.items())
        KNOWN_SINKS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(f"{name}: {'full padding' if sinks is None else f'{len(sinks)} sinks'}")


if __name__ == "__main__":
    run_script(main)
