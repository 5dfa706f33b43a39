"""Exporting each Whisper size as graphs without weights: `python -m export.whisper [SIZE...]`."""

import json
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
import onnx_ir as ir
import torch
import typer
from torch import Tensor, nn

from asr.audio.pcm import Floats, to_samples
from asr.ctc.head import Head
from asr.files import atomic
from asr.models.architecture import (
    GRAPH_VOCABULARY,
    SATURATION_GRAPH,
    SIZES,
    Architecture,
    Precision,
    graph_archive,
)
from asr.models.weights import LAYOUT_FILE, WEIGHTS_FILE, safe_weight_bits, unpack
from asr.recognizer.graphs import Branch, WhisperGraphs
from asr.recognizer.padding import Padding
from asr.runtime import ONE_THREAD
from asr.terminal import run_script
from export.graphs import require_close, serialise, tidy, trace
from export.parts import Networks, trace_parts
from export.quantised import Int8Linear, quantise
from training.networks.ctc import CtcHead
from training.networks.whisper import Whisper

_PAGE_BYTES = 4096
_TOLERANCE = {Precision.FLOAT32: 1e-3, Precision.FLOAT16: 0.01, Precision.INT8: 0.15}
_REFERENCE_SIZES = ("tiny", "base")


def export(architecture: Architecture, precision: Precision, archive: Path) -> None:
    """Write the archive that `asr.models.weights.unpack` fills."""
    with torch.device("meta"):
        network, head = Whisper(architecture), CtcHead(architecture.width)
        whole = Networks(network, head)
        if precision == Precision.INT8:
            quantise(whole)
    if precision == Precision.FLOAT16:  # The spectrogram and the head stay in single precision.
        for parameter in network.parameters():
            parameter.data = parameter.data.half()
    # Uninitialised memory is never touched, so even the largest size takes no room.
    empty = {name: torch.empty_like(weight, device="cpu") for name, weight in whole.state_dict().items()}
    whole.load_state_dict(empty, assign=True)
    graphs = trace_parts(network, head, merging=precision == Precision.INT8)  # A GPU would gain little.
    layout = _lay_out(empty)
    files = {name: serialise(_without_weights(graph, layout)) for name, graph in graphs.items()}
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, data in (files | {LAYOUT_FILE: json.dumps(layout).encode()}).items():
            zipped.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


@torch.no_grad()
def check(archive: Path, network: Whisper, precision: Precision) -> None:
    """Fill an archive with a network's weights and compare the two, over a prompt and then a cached step."""
    random = np.random.default_rng(0)
    clip = Padding(sinks=(700, 1499)).lay_out(random.normal(0, 0.05, to_samples(1.3)).astype(np.float32))
    tokens = random.integers(GRAPH_VOCABULARY, size=(2, 5))
    heads = [1, 2 * network.architecture.heads - 1]

    inputs = {name: torch.from_numpy(value) for name, value in clip._asdict().items()}
    audio, norms = network.encoder(**inputs)
    states, _, attention = network.decoder(torch.from_numpy(tokens), network.decoder.remember(audio), inputs["bias"])
    log_probs = network.decoder.embed_tokens.logits(states)[..., :GRAPH_VOCABULARY].log_softmax(dim=2)

    head = CtcHead(network.architecture.width).eval()
    weights = Networks(network, head).state_dict()
    with tempfile.TemporaryDirectory() as folder:
        unpack(archive, Path(folder), lambda name: weights[name].numpy(), safe_weight_bits(), with_head=True)
        graphs = WhisperGraphs(Path(folder), heads, ONE_THREAD)
        encoded = graphs.encode(clip)
        runnable = Head(Path(folder), ONE_THREAD)
        sounds = runnable.sound(audio.numpy())
        spelt = runnable.spell(sounds)
        prompt = graphs.decode(encoded, [Branch(row[:-1].tolist()) for row in tokens])
        # The hypotheses swap places, as they may in a beam.
        branches = [Branch(row[-1:].tolist(), trail) for row, trail in zip(tokens, prompt.trails, strict=True)]
        step = graphs.decode(encoded, branches[::-1], prompt.cache)

    def in_order(first: Floats, last: Floats) -> Floats:
        return np.concatenate([first.reshape(len(tokens), -1, first.shape[1]), last[::-1, None]], axis=1)

    exported = in_order(prompt.log_probs, step.log_probs)
    tolerance = _TOLERANCE[precision]
    require_close("encoder", encoded.states, audio, tolerance)
    require_close("norms", encoded.norms, norms, tolerance)
    for name, got, wanted in zip(("letters", "phonemes"), (spelt, sounds.phonemes), head(audio), strict=True):
        require_close(name, got - got.mean(), wanted[0] - wanted.mean(), tolerance)
    require_close("decoder", exported - exported.mean(), log_probs - log_probs.mean(), tolerance)
    exported = in_order(prompt.attention, step.attention)
    require_close("attention", exported, attention[:, heads].mean(dim=1), tolerance)


def random_network(architecture: Architecture) -> Whisper:
    """Seeded weights, scaled so that the audio, the past and every layer all move the output."""
    torch.manual_seed(0)
    network = Whisper(architecture).eval().requires_grad_(False)
    for name, weight in network.named_parameters():
        if "embed" in name:
            weight.mul_(0.1)
        elif "layer_norm" in name:
            weight.add_(0.1 * torch.randn_like(weight))
        elif "q_proj" in name or "k_proj" in name:
            weight.mul_(2)
    return network


def export_saturation_graph() -> bytes:
    """The largest products that an int8 layer can meet; the mean of each row is 1 unless the CPU clips them."""

    class Means(Int8Linear):
        def forward(self, *inputs: Tensor) -> Tensor:
            return super().forward(*inputs)

    layer = Means(nn.Linear(64, 16, bias=False))
    layer.int8.fill_(127)
    layer.int8_scale.fill_(1 / (127 * 64))
    return serialise(tidy(trace(layer, {"ones": torch.ones(4, 64)}, ["means"])))


def _lay_out(weights: Mapping[str, Tensor]) -> dict[str, dict[str, object]]:
    """Give each weight a page-aligned place in the weights file, so that onnxruntime can map it."""
    layout: dict[str, dict[str, object]] = {}
    offset = 0
    for name, weight in weights.items():
        layout[name] = {"offset": offset, "shape": list(weight.shape), "dtype": str(weight.numpy().dtype)}
        offset += -(-weight.nbytes // _PAGE_BYTES) * _PAGE_BYTES
    return layout


def _without_weights(model: ir.Model, layout: Mapping[str, Mapping[str, object]]) -> ir.Model:
    """Tidy a graph with its weights hidden as inputs, then point each one at its place in the weights file."""
    graph = model.graph
    weights = [graph.initializers.pop(name) for name in layout if name in graph.initializers]
    for value in weights:
        value.const_value = None
        graph.inputs.append(value)
    tidy(model)
    for value in weights:
        graph.inputs.remove(value)
        assert value.name and value.dtype and value.shape  # noqa: PT018
        offset = layout[value.name]["offset"]
        assert isinstance(offset, int)
        length = int(np.prod(value.shape.numpy()) * value.dtype.itemsize)
        value.const_value = ir.ExternalTensor(
            WEIGHTS_FILE, offset, length, value.dtype, shape=value.shape, name=value.name
        )
        if value.uses():
            graph.register_initializer(value)
    return model


def shipped_precisions(size: str) -> list[Precision]:
    return [each for each in Precision if each != Precision.FLOAT32 or size in _REFERENCE_SIZES]


def main(
    sizes: Annotated[list[str] | None, typer.Argument(help="All sizes if none is named.")] = None,
) -> None:
    """Rebuild the shipped graphs. A graph replaces the old one only once it matches PyTorch.

    Example: python -m export.whisper tiny base
    """
    with atomic(SATURATION_GRAPH) as path:
        path.write_bytes(export_saturation_graph())
    for size in sizes or SIZES:
        network = random_network(SIZES[size])
        for precision in shipped_precisions(size):
            with atomic(graph_archive(size, precision)) as archive:
                export(SIZES[size], precision, archive)
                check(archive, network, precision)
            print(graph_archive(size, precision))


if __name__ == "__main__":
    run_script(main)
