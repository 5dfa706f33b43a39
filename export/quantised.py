"""Stand-ins for the recognizer's layers that trace to onnxruntime's integer operators.

They hold no numbers: `asr.models.weights` makes each buffer from the layer's weight, by the buffer's name.
"""

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

from asr.models.architecture import HEAD_WIDTH
from asr.models.weights import INT4_BLOCK
from training.networks.streaming import ConvBlock
from training.networks.whisper import Attention, EncoderLayer, Vocabulary

_SHORTLIST = 16


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.int8 = nn.Buffer(torch.empty(linear.in_features, linear.out_features, dtype=torch.int8))
        self.int8_scale = nn.Buffer(torch.empty(linear.out_features))
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        return self._multiply(states, self.bias)

    def _multiply(self, states: Tensor, bias: Tensor | None) -> Tensor:
        return symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (states, self.int8, self.int8_scale, None, bias),
            dtype=states.dtype,
            shape=(*states.shape[:-1], self.int8.shape[1]),
            version=1,
        )


class RowScaledInt8Linear(Int8Linear):
    """For the layer after a GELU, where a sink's activations dwarf all other positions'.

    onnxruntime gives a whole tensor one scale, which would leave those positions only a few levels. Bringing each
    row to the same peak first cuts the divergence from float32 about twentyfold.
    """

    def forward(self, states: Tensor) -> Tensor:
        peaks = states.amax(dim=-1, keepdim=True).clamp(min=1)
        return self._multiply(states * (1 / peaks), None) * peaks + self.bias


class Int8Downsampler(Int8Linear):
    """The stem's second convolution, of three taps at a stride of two, as one product."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__(nn.Linear(3 * convolution.in_channels, convolution.out_channels))

    def forward(self, states: Tensor) -> Tensor:
        """(batch, channels, an even number of frames), in and out."""
        frames = states.transpose(1, 2)
        pairs = frames.reshape(1, -1, 2 * frames.shape[2])
        before = nn.functional.pad(pairs[:, :-1, frames.shape[2] :], (0, 0, 1, 0))
        return super().forward(torch.cat([before, pairs], dim=2)).transpose(1, 2)


class FlashAttention(nn.Module):
    """The encoder's `Attention`, by the kernel that never holds all its weights at once.

    That kernel takes no bias. So each head gets one more channel, which is constant in the queries and is the bias
    in the keys.
    """

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.heads = attention.heads
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = attention.children()

    def among(self, states: Tensor, bias: Tensor) -> Tensor:
        biases = bias[None, :, None, None].expand(-1, -1, self.heads, -1) * HEAD_WIDTH**0.5
        queries, keys = (
            torch.cat([projection(states).unflatten(2, (self.heads, HEAD_WIDTH)), channel], dim=3).flatten(2)
            for projection, channel in ((self.q_proj, torch.ones_like(biases)), (self.k_proj, biases))
        )
        mixed = symbolic(
            "com.microsoft::MultiHeadAttention",
            (queries, keys, self.v_proj(states)),
            {"num_heads": self.heads, "scale": HEAD_WIDTH**-0.5},
            dtype=states.dtype,
            shape=states.shape,
            version=1,
        )
        return self.out_proj(mixed)


class WholeClipBlock(nn.Module):
    """A `ConvBlock` laid out as an image, which onnxruntime runs five times faster over hundreds of positions."""

    def __init__(self, block: ConvBlock) -> None:
        super().__init__()
        self.taps, self.mix = block.taps, block.mix

    def forward(self, states: Tensor, _around: Tensor) -> Tensor:
        image, kernel = states[:, None].permute(0, 3, 1, 2), self.taps.T[:, None, None]
        blurred = nn.functional.conv2d(image, kernel, padding=(0, len(self.taps) // 2), groups=len(kernel))
        return states + self.mix(blurred.permute(0, 2, 3, 1).squeeze(1))


class ShortlistVocabulary(nn.Module):
    """Scores all tokens in 4 bits, which reads an eighth of the memory, then rescores the best ones exactly.

    The rows' common centre is left out: that moves all logits alike, and cuts the 4-bit error threefold.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        tokens, width = vocabulary.weight.shape
        self.float16 = nn.Buffer(torch.empty(tokens, width, dtype=torch.float16))
        self.int4 = nn.Buffer(torch.empty(tokens, width // INT4_BLOCK, INT4_BLOCK // 2, dtype=torch.uint8))
        self.centre = nn.Buffer(torch.empty(width))
        self.int4_scale = nn.Buffer(torch.empty(tokens, width // INT4_BLOCK))

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.embedding(tokens, self.float16).float()

    def logits(self, states: Tensor) -> Tensor:
        tokens, width = self.float16.shape
        rough = symbolic(
            "com.microsoft::MatMulNBits",
            (states, self.int4, self.int4_scale),
            {"K": width, "N": tokens, "bits": 4, "block_size": INT4_BLOCK, "accuracy_level": 4},
            dtype=states.dtype,
            shape=(*states.shape[:-1], tokens),
            version=1,
        )
        shortlist = rough.topk(_SHORTLIST, dim=-1).indices
        return rough.scatter(-1, shortlist, ((self(shortlist) - self.centre) @ states[..., None]).squeeze(-1))


def quantise(network: nn.Module) -> None:
    """Swap in the stand-ins, in place."""
    for layer in network.modules():
        if isinstance(layer, EncoderLayer):
            layer.add_module("self_attn", FlashAttention(layer.self_attn))
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, RowScaledInt8Linear(child) if name == "fc2" else Int8Linear(child))
            elif isinstance(child, nn.Conv1d) and child.stride == (2,):
                setattr(parent, name, Int8Downsampler(child))
            elif isinstance(child, ConvBlock):
                setattr(parent, name, WholeClipBlock(child))
            elif isinstance(child, Vocabulary):
                setattr(parent, name, ShortlistVocabulary(child))
