"""Measure and record published checkpoints' sinks: `python -m training.recipes.sinks base.en ...`."""

import json

from asr.models.architecture import Precision
from asr.models.store import prepare
from asr.recognizer.model import Model
from asr.recognizer.sinks import KNOWN_SINKS, measure_padding
from asr.runtime import Device, Hardware
from asr.terminal import run_script


def main(models: list[str], lean: bool = False) -> None:
    """Record each model's sinks, so that its users skip the measuring on first use.

    Give --lean only for weights whose WER has been measured with it.
    """
    known = json.loads(KNOWN_SINKS.read_bytes())
    for name in models:
        model = Model(prepare(name, Precision.INT8), Hardware(device=Device.CPU))
        sinks = measure_padding(model).sinks
        known[model.digest] = {"model": name, **({"lean": True} if lean else {}), "sinks": sinks}
        lines = (f' "{digest}": {json.dumps(entry)}' for digest, entry in known.items())
        KNOWN_SINKS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(f"{name}: {'full padding' if sinks is None else f'{len(sinks)} sinks'}")


if __name__ == "__main__":
    run_script(main)
