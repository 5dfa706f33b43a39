"""Exporting the streaming networks: the segmenter, and each word with its listener."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from asr.audio.pcm import STEP_SAMPLES
from asr.files import atomic
from asr.runtime import NEXT, Graph, GraphStream
from export.graphs import halve_weights, require_close, serialise, tidy, trace
from training.networks.streaming import ConvGru, WordGru
from wakeword.word import BLOCK_SAMPLES, BLOCK_STEPS, CARD_KEY, HEAD_KEY, WordCard

_CHECK_BLOCKS = 25


class _SegmenterGraph(nn.Module):
    def __init__(self, network: ConvGru) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        _, logits, state = self.network(inputs[0], inputs[1:])
        return logits[..., 0].sigmoid(), *state


class _WordGraph(nn.Module):
    def __init__(self, listener: ConvGru, word: WordGru) -> None:
        super().__init__()
        self.listener, self.word = listener, word

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        features, phonemes, state = self.listener(inputs[0], inputs[1:-1])
        logits, memory = self.word(features, inputs[-1])
        return features, phonemes.log_softmax(dim=2), logits, *state, memory


@torch.no_grad()
def export_segmenter(network: ConvGru, path: Path) -> None:
    module, state = _SegmenterGraph(network), _named(network.initial_state(1))
    inputs = {"samples": torch.zeros(1, 9 * STEP_SAMPLES), **state}
    graph = serialise(
        halve_weights(tidy(trace(module, inputs, ["speech", *(NEXT + name for name in state)], {"samples": [1]})))
    )
    samples = _test_signal()
    _check(graph, {"samples": samples}, {"speech": module(samples, *state.values())[0]})
    with atomic(path) as scratch:
        scratch.write_bytes(graph)


@torch.no_grad()
def export_word(listener: ConvGru, word: WordGru) -> Callable[[WordCard], bytes]:
    """Return a function that makes the word's file, since calibration runs one card to choose the next."""
    module, memory = _WordGraph(listener, word), word.initial_state(1)
    state = _named([*listener.initial_state(1), memory])
    samples = _test_signal()
    features, phonemes, logits, *_ = module.eval()(samples, *state.values())

    inputs = {"features": features[:, :BLOCK_STEPS], "state": memory}
    head = serialise(halve_weights(tidy(trace(word, inputs, ["logits", f"{NEXT}state"]))))
    _check(head, {"features": features}, {"logits": logits})

    outputs = {"features": features, "phonemes": phonemes, "logits": logits}
    inputs = {"samples": samples[:, :BLOCK_SAMPLES], **state}
    model = halve_weights(tidy(trace(module, inputs, [*outputs, *(NEXT + name for name in state)])))
    _check(serialise(model), {"samples": samples}, outputs)

    def with_card(card: WordCard) -> bytes:
        model.metadata_props.update({CARD_KEY: card.dumps(), HEAD_KEY: base64.b64encode(head).decode()})
        return serialise(model)

    return with_card


def weights_digest(network: nn.Module) -> str:
    data = b"".join(weight.cpu().numpy().tobytes() for weight in network.state_dict().values())
    return hashlib.sha256(data).hexdigest()[:16]


def _named(state: list[Tensor]) -> dict[str, Tensor]:
    return {f"state_{index}": tensor for index, tensor in enumerate(state)}


def _test_signal() -> Tensor:
    """Noise that swells and fades."""
    noise = torch.randn(1, _CHECK_BLOCKS * BLOCK_SAMPLES, generator=torch.Generator().manual_seed(0))
    return 0.1 * noise * torch.linspace(0, 12, noise.shape[1]).sin()


def _check(graph: bytes, inputs: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> None:
    """Stream the inputs block by block through the graph; PyTorch saw them all at once."""
    stream = GraphStream(Graph(graph))
    blocks = zip(*(np.split(tensor.numpy(), _CHECK_BLOCKS, axis=1) for tensor in inputs.values()), strict=True)
    outputs = [stream.step(**dict(zip(inputs, block, strict=True))) for block in blocks]
    for name, wanted in expected.items():
        require_close(name, np.concatenate([output[name] for output in outputs], axis=1), wanted)
