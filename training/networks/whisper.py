"""The recognizer: an attention encoder-decoder that takes Whisper's weights and can skip its padding.

Parameters are named as in the checkpoints. Shapes: B clips or hypotheses, P encoded positions, T new tokens,
H heads, D the width of one head.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asr.models.architecture import GRAPH_VOCABULARY, HEAD_WIDTH, MAX_TOKENS, POSITIONS, Architecture
from asr.models.checkpoint import Checkpoint
from asr.recognizer.padding import Padding, heard_positions
from training.networks.spectrogram import FRAME_SAMPLES, LogMel

_DYNAMIC_RANGE_BELS = 8


class KeysValues(NamedTuple):
    """Each is (B, H, length, D), but the audio's values, which are read at every step, are kept transposed."""

    keys: Tensor
    values: Tensor


class Tree(NamedTuple):
    """How tokens that are not one sequence follow each other."""

    order: Tensor  # (T,): each token's place in its own sequence
    visible: Tensor  # (T, past + T): 0 for the tokens of that sequence up to it, and minus infinity for the rest


class Encoding(NamedTuple):
    states: Tensor
    bias: Tensor
    heard: Tensor  # the states that the CTC head reads


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def remember(self, states: Tensor) -> KeysValues:
        keys, values = self._split(self.k_proj(states)), self._split(self.v_proj(states))
        return KeysValues(keys.transpose(1, 2) * HEAD_WIDTH**-0.5, values.transpose(1, 2))

    def forward(self, states: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Given transposed values, return the new states and the attention weights, (B, H, T, length).

        The long memory is on the left of both products, as onnxruntime repacks whatever is on the right.
        """
        queries = self._split(self.q_proj(states)).permute(0, 2, 3, 1)
        weights = ((keys @ queries).transpose(2, 3) + bias).softmax(dim=-1)
        return self.out_proj((values @ weights.transpose(2, 3)).permute(0, 3, 1, 2).flatten(2)), weights

    def among(self, states: Tensor, bias: Tensor) -> Tensor:
        """Self-attention in one fused kernel, for when the weights are not wanted."""
        parts = (self._split(part(states)).transpose(1, 2) for part in (self.q_proj, self.k_proj, self.v_proj))
        queries, keys, values = parts
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias.to(keys.dtype)[None, None, None])
        return self.out_proj(mixed.transpose(1, 2).flatten(2))

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(2, (self.heads, HEAD_WIDTH))


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = Attention(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def feed_forward(self, states: Tensor) -> Tensor:
        return states + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(states))))


class EncoderLayer(_Layer):
    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        return self.feed_forward(states + self.self_attn.among(self.self_attn_layer_norm(states), bias))


class DecoderLayer(_Layer):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.encoder_attn_layer_norm = nn.LayerNorm(width)
        self.encoder_attn = Attention(width)

    def forward(
        self, states: Tensor, past: KeysValues, causal: Tensor, audio: KeysValues, bias: Tensor
    ) -> tuple[Tensor, KeysValues, Tensor]:
        normal = self.self_attn_layer_norm(states)
        new = self.self_attn.remember(normal)
        past = KeysValues(torch.cat([past.keys, new.keys], dim=2), torch.cat([past.values, new.values], dim=2))
        states = states + self.self_attn(normal, past.keys, past.values.transpose(2, 3), causal)[0]
        heard, weights = self.encoder_attn(self.encoder_attn_layer_norm(states), *audio, bias)
        return self.feed_forward(states + heard), past, weights


class Encoder(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width = architecture.width
        self.spectrogram = LogMel(architecture.mel_bands)
        self.conv1 = nn.Conv1d(architecture.mel_bands, width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(POSITIONS, width)
        self.layers = nn.ModuleList(EncoderLayer(width) for _ in range(architecture.encoder_layers))
        self.layer_norm = nn.LayerNorm(width)
        self._lower_layers = (architecture.encoder_layers + 2) // 3

    def features(self, samples: Tensor) -> Tensor:
        """(B, samples) -> (B, bands, frames), scaled as Whisper was trained."""
        centred = functional.pad(samples[:, None], (FRAME_SAMPLES // 2,) * 2, mode="reflect")[:, 0]
        log_mel = self.spectrogram(centred)[:, :-1]
        floor = log_mel.amax(dim=(1, 2), keepdim=True) - _DYNAMIC_RANGE_BELS
        return (torch.maximum(log_mel, floor).transpose(1, 2) + 4) / 4

    def forward(self, samples: Tensor, positions: Tensor, sources: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Encode only some `positions` of the 30 s window; `asr.recognizer.padding` says which, and why.

        Each takes its input from the position `sources` of the clip, and is attended to with `bias`.
        Returns the states, (B, P, width), and their norms before the last normalisation, (B, P).
        """
        return self.upper(self.lower(samples, positions, sources, bias), bias)

    def lower(self, samples: Tensor, positions: Tensor, sources: Tensor, bias: Tensor) -> Tensor:
        """The first third of the layers, after which `asr.recognizer.merging` may thin the positions out."""
        features = self.features(samples).to(self.conv1.weight.dtype)
        stem = functional.gelu(self.conv2(functional.gelu(self.conv1(features))))
        states = stem.transpose(1, 2).index_select(1, sources) + self.embed_positions(positions)
        for layer in self.layers[: self._lower_layers]:
            states = layer(states, bias)
        return states

    def upper(self, states: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers[self._lower_layers :]:
            states = layer(states, bias)
        return self.layer_norm(states), states.float().norm(dim=2)

    def encode(self, samples: Tensor, padding: Padding) -> Encoding:
        """Encode (B, samples) as the run time would."""
        clip = padding.lay_out(np.zeros(samples.shape[1], np.float32))
        positions, sources, bias = (torch.from_numpy(each).to(samples.device) for each in clip[1:])
        padded = functional.pad(samples, (0, clip.samples.shape[1] - samples.shape[1]))
        states, _ = self(padded, positions, sources, bias)
        return Encoding(states, bias, states[:, : heard_positions(samples.shape[1])])


class Vocabulary(nn.Embedding):
    """Token embeddings, which also score the next token."""

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.weight)


class Decoder(nn.Module):
    def __init__(self, architecture: Architecture, vocabulary: int) -> None:
        super().__init__()
        width = architecture.width
        self.embed_tokens = Vocabulary(vocabulary, width)
        self.embed_positions = nn.Embedding(MAX_TOKENS, width)
        self.layers = nn.ModuleList(DecoderLayer(width) for _ in range(architecture.decoder_layers))
        self.layer_norm = nn.LayerNorm(width)

    def remember(self, audio: Tensor) -> list[KeysValues]:
        """Each layer's keys and values for the encoder's states."""
        memory = (layer.encoder_attn.remember(audio) for layer in self.layers if isinstance(layer, DecoderLayer))
        return [KeysValues(keys, values.transpose(2, 3)) for keys, values in memory]

    def forward(
        self,
        tokens: Tensor,
        audio: Sequence[KeysValues],
        bias: Tensor,
        past: Sequence[KeysValues] | None = None,
        tree: Tree | None = None,
    ) -> tuple[Tensor, list[KeysValues], Tensor]:
        """Continue from `past` with (B, T) tokens.

        Returns the states to give to `embed_tokens.logits`, the longer past, and every head's attention to
        the audio, (B, layers * H, T, P).
        """
        if past is None:
            nothing = audio[0].keys.new_zeros(len(tokens), audio[0].keys.shape[1], 0, HEAD_WIDTH)
            past = [KeysValues(nothing, nothing)] * len(audio)
        if tree is None:
            before = past[0].keys.shape[2]
            order = torch.arange(before + tokens.shape[1], device=tokens.device)
            causal = torch.where(order > order[before:, None], -torch.inf, 0.0)
            tree = Tree(order[before:], causal.to(audio[0].keys.dtype))
        states = self.embed_tokens(tokens) + self.embed_positions(tree.order)
        present, attention = [], []
        for layer, layer_past, layer_audio in zip(self.layers, past, audio, strict=True):
            states, memory, weights = layer(states, layer_past, tree.visible, layer_audio, bias)
            present.append(memory)
            attention.append(weights)
        return self.layer_norm(states), present, torch.cat(attention, dim=1)


class Whisper(nn.Module):
    def __init__(self, architecture: Architecture, vocabulary: int = GRAPH_VOCABULARY) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Encoder(architecture)
        self.decoder = Decoder(architecture, vocabulary)

    @classmethod
    def load(cls, model: str) -> Self:
        """Load a size, hub name or folder."""
        checkpoint = Checkpoint.open(model)
        with torch.device("meta"):
            network = cls(checkpoint.architecture(), checkpoint.settings("config.json")["vocab_size"])
        weights = {name: torch.from_numpy(checkpoint.tensor(name)) for name in network.state_dict()}
        network.load_state_dict(weights, assign=True)
        return network.eval()
