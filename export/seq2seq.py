"""Exporting a text-to-text model as the folder that `asr.text.model` runs."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from asr.search import force
from asr.text.model import Description, TextModel
from asr.text.symbols import END
from export.graphs import halve_weights, require_close, serialise, tidy, trace
from training.networks.seq2seq import Seq2Seq, Source


class _EncoderGraph(nn.Module):
    def __init__(self, network: Seq2Seq) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        source, state = self.network.encode(*inputs)
        return *source, state


class _DecoderGraph(_EncoderGraph):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        previous, state, *source = inputs
        output, state, attention = self.network.step(previous, state, Source(*source))
        return self.network.readout(output).log_softmax(dim=1), state, attention


@torch.no_grad()
def export_seq2seq(network: Seq2Seq, description: Description, folder: Path, example: tuple[str, str]) -> None:
    """Write the model to `folder`, and check it against PyTorch on an example pair."""
    symbols = torch.full((1, 5), END)
    source, state = network.eval().encode(symbols)
    graphs = {
        "encoder.onnx": trace(
            _EncoderGraph(network), {"symbols": symbols}, [*Source._fields, "first_state"], {"symbols": [1]}
        ),
        "decoder.onnx": trace(
            _DecoderGraph(network),
            {"previous": torch.full((3,), END), "state": state.repeat(3, 1), **source._asdict()},
            ["log_probs", "next_state", "attention"],
            {"previous": [0], "state": [0], "states": [1], "keys": [1], "bias": [1]},
        ),
    }
    folder.mkdir(parents=True)
    for name, graph in graphs.items():
        (folder / name).write_bytes(serialise(halve_weights(tidy(graph))))
    description.save(folder)

    target = description.target.encode(example[1])
    logits = network(
        torch.tensor([[*description.source.encode(example[0]), END]]), None, torch.tensor([[END, *target]])
    )
    expected = logits[0].log_softmax(dim=1)[range(len(target) + 1), [*target, END]]
    exported = force(TextModel(folder).decoder(example[0]), target).log_probs
    require_close("decoder", np.array(exported), expected)
