"""Export all that wake words share: `python -m training.recipes.export_listener --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from asr.files import atomic
from asr.terminal import run_script
from export.streaming import export_listener, export_phrase_encoder, export_sample_graph
from training.data.speech_set import SpeechSet
from training.data.streams import Streams
from training.networks.weights import WAKE_WEIGHTS, load_weights
from training.networks.words import WakeNetworks
from wakeword.words import gate, shipped

_SAMPLE_STREAMS = 56


@torch.no_grad()
def main(
    speech: Annotated[Path, typer.Argument(help="A folder made by training.recipes.prepare_speech.")],
    weights: Path = WAKE_WEIGHTS,
) -> None:
    """Export the listener. The scales and the shipped words must be made again afterwards.

    Example: python -m training.recipes.export_listener data/speech
    """
    networks, speech_set = load_weights(WakeNetworks(), weights), SpeechSet.open(speech)
    for path, export in (
        (shipped.LISTENER_GRAPH, export_listener),
        (shipped.PHRASE_GRAPH, export_phrase_encoder),
        (gate.SAMPLE_GRAPH, export_sample_graph),
    ):
        with atomic(path) as scratch:
            scratch.write_bytes(export(networks))
    streams, listener = Streams(speech_set, torch.device("cpu"), rows=1), networks.listener
    clips = [clip for clip in speech_set.clips if clip.held_out]
    audio = torch.cat([streams.acoustics(streams.draw(clips, 1, 0.05)[0], None, 0.5) for _ in range(_SAMPLE_STREAMS)])
    features = listener(audio, listener.initial_state(len(audio)))[0] / gate.FEATURE_UNIT
    with atomic(gate.SAMPLE) as scratch:
        np.savez_compressed(scratch, features=features.round().clamp(-127, 127).to(torch.int8).numpy())


if __name__ == "__main__":
    run_script(main)
