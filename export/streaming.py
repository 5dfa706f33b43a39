"""Exporting the streaming networks: the segmenter, and the listener with the word GRU."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from asr.audio.pcm import STEP_SAMPLES
from asr.files import atomic
from asr.runtime import NEXT, Graph, GraphStream
from export.graphs import halve_weights, require_close, serialise, tidy, trace
from export.small_int8 import with_int8_linears
from training.networks.streaming import ConvGru
from training.networks.words import WakeNetworks, hearing
from wakeword.phonetics.phonemes import CLASSES, SLOTS
from wakeword.words.gate import FEATURE_UNIT
from wakeword.words.listener import BLOCK_SAMPLES, CALL_SAMPLES, WARM_UP_SAMPLES, Listener

_CHECK_BLOCKS = 24
_INT8_TOLERANCE = 0.05


class _SegmenterGraph(nn.Module):
    def __init__(self, network: ConvGru) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        _, logits, state = self.network(inputs[0], inputs[1:])
        return logits[..., 0].sigmoid(), *state


class _ListenerGraph(nn.Module):
    def __init__(self, networks: WakeNetworks) -> None:
        super().__init__()
        self.listener, self.word = networks.listener, networks.word

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        samples, filters, memory, *state = inputs
        features, phonemes, state = self.listener(samples, state)
        phonemes = phonemes.log_softmax(dim=2)
        logits, memory = self.word(hearing(features, phonemes) @ filters, memory)
        return phonemes, logits, memory, *state


class _SampleGraph(nn.Module):
    def __init__(self, networks: WakeNetworks) -> None:
        super().__init__()
        self.classifier, self.word = networks.listener.classifier, networks.word

    def forward(self, *inputs: Tensor) -> Tensor:
        features, filters = inputs[0] * FEATURE_UNIT, inputs[1]
        filtered = hearing(features, self.classifier(features).log_softmax(dim=2)) @ filters
        return self.word(filtered, self.word.initial_state(filtered.shape[0]))[0]


@torch.no_grad()
def export_segmenter(network: ConvGru, path: Path) -> None:
    module, state = _SegmenterGraph(network), _named(network.initial_state(1))
    inputs = {"samples": torch.zeros(1, 9 * STEP_SAMPLES), **state}
    graph = serialise(
        halve_weights(tidy(trace(module, inputs, ["speech", *(NEXT + name for name in state)], {"samples": [1]})))
    )
    samples, stream = _test_signal(), GraphStream(Graph(graph))
    heard = [stream.step(samples=block)["speech"] for block in np.split(samples.numpy(), _CHECK_BLOCKS, axis=1)]
    require_close("segmenter", np.concatenate(heard, axis=1), module(samples, *state.values())[0])
    with atomic(path) as scratch:
        scratch.write_bytes(graph)


@torch.no_grad()
def export_listener(networks: WakeNetworks) -> bytes:
    """One graph that takes a block of samples through the listener, and through the GRU for any number of words."""
    module, samples, state = _ListenerGraph(networks).eval(), _test_signal(), _named(networks.listener.initial_state(1))
    filters = networks.phrases(_test_phrases())
    words = {"filters": filters, "memory": networks.word.initial_state(len(filters))}
    inputs = {"samples": samples[:, :CALL_SAMPLES], **words, **state}
    outputs = ["phonemes", "logits", *(NEXT + name for name in ("memory", *state))]
    traced = trace(with_int8_linears(module), inputs, outputs, {"filters": [0], "memory": [1]})
    graph = serialise(halve_weights(tidy(traced)))

    # The graph is given a block at a time, and PyTorch all of them at once.
    stream = Listener(Graph(graph), filters.numpy())
    blocks = enumerate(np.split(samples[0].numpy(), _CHECK_BLOCKS))
    heard = [each for index, block in blocks if (each := stream.hear(block, eager=index % 4 == 0))]
    warm = module(torch.zeros(1, WARM_UP_SAMPLES), *words.values(), *state.values())[2:]
    phonemes, logits, *_ = module(samples, filters, *warm)
    require_close("phonemes", np.concatenate([each.phonemes for each in heard]), phonemes[0], _INT8_TOLERANCE)
    require_close("logits", np.hstack([each.logits for each in heard]), logits, _INT8_TOLERANCE)
    return graph


@torch.no_grad()
def export_phrase_encoder(networks: WakeNetworks) -> bytes:
    slots = _test_phrases()[:1]
    graph = serialise(halve_weights(tidy(trace(networks.phrases, {"slots": slots}, ["filters"]))))
    require_close("filters", Graph(graph).run({"slots": slots.numpy()})["filters"], networks.phrases(slots))
    return graph


@torch.no_grad()
def export_sample_graph(networks: WakeNetworks) -> bytes:
    """The word GRU alone, on stored features."""
    module = _SampleGraph(networks).eval()
    features = networks.listener(_test_signal().repeat(2, 1), networks.listener.initial_state(2))[0]
    inputs = {"features": (features / FEATURE_UNIT).to(torch.int8), "filters": networks.phrases(_test_phrases())[0]}
    graph = serialise(halve_weights(tidy(trace(module, inputs, ["logits"], {"features": [0, 1]}))))
    logits = Graph(graph).run({name: tensor.numpy() for name, tensor in inputs.items()})["logits"]
    require_close("logits", logits, module(*inputs.values()))
    return graph


def _named(state: list[Tensor]) -> dict[str, Tensor]:
    return {f"state_{index}": tensor for index, tensor in enumerate(state)}


def _test_signal() -> Tensor:
    """Noise that swells and fades."""
    noise = torch.randn(1, _CHECK_BLOCKS * BLOCK_SAMPLES, generator=torch.Generator().manual_seed(0))
    return 0.1 * noise * torch.linspace(0, 12, noise.shape[1]).sin()


def _test_phrases() -> Tensor:
    return torch.randint(len(CLASSES), (3, SLOTS), generator=torch.Generator().manual_seed(0))
