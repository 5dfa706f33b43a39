"""The graphs into which a recognizer is cut, so that each caller pays only for what it asks."""

from collections.abc import Iterable, Sequence

import onnx_ir as ir
import torch
from torch import Tensor, nn

from asr.models.architecture import HEAD_WIDTH
from asr.recognizer.graphs import UPPER_ENCODER
from asr.runtime import NEXT
from export.graphs import trace
from training.networks.ctc import CtcHead
from training.networks.whisper import KeysValues, Tree, Whisper

# Example lengths for tracing. They differ, so that no two axes are taken for one.
_POSITIONS, _TOKENS, _CACHED, _KEPT, _SCORED, _HEADS = 70, 3, 9, 5, 4, 7


class Networks(nn.Module):
    """Holds the networks directly, so that traced weights keep the checkpoint's names."""

    def __init__(self, whisper: Whisper, head: CtcHead) -> None:
        super().__init__()
        self.architecture = whisper.architecture
        self.encoder, self.decoder, self.head = whisper.encoder, whisper.decoder, head

    @property
    def dtype(self) -> torch.dtype:
        return self.decoder.layer_norm.weight.dtype


class _Encoder(Networks):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        states, norms = self.encoder(*inputs)
        return states.float(), norms


class _LowerEncoder(Networks):
    def forward(self, *inputs: Tensor) -> Tensor:
        return self.encoder.lower(*inputs)


class _UpperEncoder(Networks):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.encoder.upper(*inputs)


class _Memory(Networks):
    def forward(self, *inputs: Tensor) -> list[Tensor]:
        return _flatten(self.decoder.remember(inputs[0].to(self.dtype)))


class _Decoder(Networks):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        tokens, order, visible, kept, scored, heads, bias, *memory = inputs
        half = len(memory) // 2
        audio, past = _pairs(memory[:half]), _pairs([each.index_select(2, kept) for each in memory[half:]])
        tree = Tree(order, visible.to(self.dtype))
        states, past, attention = self.decoder(tokens[None], audio, bias.to(self.dtype), past, tree)
        logits = self.decoder.embed_tokens.logits(states.index_select(1, scored)).squeeze(0)
        attention = attention.squeeze(0).index_select(0, heads).float().mean(dim=0).index_select(0, scored)
        return logits.float().log_softmax(dim=1), attention, *_flatten(past)


class _Sounds(Networks):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.head.sounds(self.head.stem(*inputs))


class _Spelling(Networks):
    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head.spelling(*inputs)[1]


def trace_parts(whisper: Whisper, head: CtcHead, *, merging: bool) -> dict[str, ir.Model]:
    """Each graph, by the name of its file. For `merging`, the encoder comes in two."""
    clip = {
        "samples": torch.zeros(1, 16_000),
        "positions": torch.arange(_POSITIONS),
        "sources": _indices(_POSITIONS),
        "bias": torch.zeros(_POSITIONS),
    }
    states = {"states": torch.zeros(1, _POSITIONS, whisper.architecture.width)}
    features = {"features": torch.zeros(1, _POSITIONS, head.sounds.norm.weight.numel())}
    step = {
        "tokens": _indices(_TOKENS),
        "order": _indices(_TOKENS),
        "visible": torch.zeros(_TOKENS, _KEPT + _TOKENS),
        "kept": _indices(_KEPT),
        "scored": _indices(_SCORED),
        "heads": _indices(_HEADS),
        "bias": torch.zeros(_TOKENS, _POSITIONS),
    }
    networks = Networks(whisper, head)
    audio = _memory(networks, "audio", (_POSITIONS, HEAD_WIDTH), (HEAD_WIDTH, _POSITIONS))
    past = _memory(networks, "past", (_CACHED, HEAD_WIDTH), (_CACHED, HEAD_WIDTH))
    stepping: dict[str, Sequence[int]] = {name: range(tensor.ndim) for name, tensor in step.items()}
    stepping |= {name: [3 if name.startswith("audio_values") else 2] for name in audio | past}
    lengths = {name: [tensor.ndim - 1] for name, tensor in clip.items()} | {"states": [1], "features": [1]}
    predictions = ["log_probs", "attention", *(NEXT + name for name in past)]
    if merging:
        thinned = {"merged": states["states"], "bias": clip["bias"]}
        encoder = {
            "encoder.onnx": trace(_LowerEncoder(whisper, head), clip, ["states"], lengths),
            UPPER_ENCODER: trace(_UpperEncoder(whisper, head), thinned, ["states", "norms"], lengths | {"merged": [1]}),
        }
    else:
        encoder = {"encoder.onnx": trace(_Encoder(whisper, head), clip, ["states", "norms"], lengths)}
    return encoder | {
        "memory.onnx": trace(_Memory(whisper, head), states, list(audio), lengths),
        "decoder.onnx": trace(_Decoder(whisper, head), step | audio | past, predictions, stepping),
        "sounds.onnx": trace(_Sounds(whisper, head), states, ["features", "phonemes"], lengths),
        "spelling.onnx": trace(_Spelling(whisper, head), features, ["letters"], lengths),
    }


def _indices(count: int) -> Tensor:
    return torch.zeros(count, dtype=torch.int64)


def _pairs(tensors: Sequence[Tensor]) -> list[KeysValues]:
    return [KeysValues(*tensors[at : at + 2]) for at in range(0, len(tensors), 2)]


def _flatten(memory: Iterable[KeysValues]) -> list[Tensor]:
    return [tensor for pair in memory for tensor in pair]


def _memory(networks: Networks, prefix: str, keys: tuple[int, int], values: tuple[int, int]) -> dict[str, Tensor]:
    return {
        f"{prefix}_{kind}_{layer}": torch.zeros(1, networks.architecture.heads, *shape, dtype=networks.dtype)
        for layer in range(networks.architecture.decoder_layers)
        for kind, shape in (("keys", keys), ("values", values))
    }
