"""The classic attention model: a bidirectional GRU encoder, and a GRU decoder with additive attention.

Shapes: B sequences, S source symbols, T target symbols, W the width.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from asr.text.symbols import PAD


@dataclass(frozen=True)
class Seq2SeqShape:
    source_symbols: int
    target_symbols: int
    width: int = 256
    layers: int = 2
    attention: bool = True


class Source(NamedTuple):
    states: Tensor  # (B, S, W)
    keys: Tensor  # (B, S, W / 2): the states' share of the attention scores, computed once
    summary: Tensor  # (B, W): the last state in each direction
    bias: Tensor  # (B, S): minus infinity over padding


class Seq2Seq(nn.Module):
    """Without attention, the decoder sees the same fixed summary of the source at every step."""

    def __init__(self, shape: Seq2SeqShape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        width, half, embedding = shape.width, shape.width // 2, shape.width // 4
        self.dropout = nn.Dropout(dropout)
        self.source_embedding = nn.Embedding(shape.source_symbols, embedding)
        between_layers = dropout if shape.layers > 1 else 0
        self.encoder = nn.GRU(
            embedding, half, shape.layers, batch_first=True, dropout=between_layers, bidirectional=True
        )
        self.bridge = nn.Linear(width, width)
        self.key = nn.Linear(width, half)
        self.query = nn.Linear(width, half, bias=False)
        self.energy = nn.Linear(half, 1, bias=False)
        self.target_embedding = nn.Embedding(shape.target_symbols, embedding)
        self.decoder = nn.GRUCell(embedding + width, width)
        self.readout = nn.Sequential(
            nn.Linear(2 * width + embedding, width),
            nn.Tanh(),
            self.dropout,
            nn.Linear(width, shape.target_symbols),
        )

    def encode(self, symbols: Tensor, lengths: Tensor | None = None) -> tuple[Source, Tensor]:
        """(B, S) symbols, padded if `lengths` is given -> the source, and the decoder's first state."""
        embedded = self.dropout(self.source_embedding(symbols))
        if lengths is None:
            states, last = self.encoder(embedded)
        else:
            packed, last = self.encoder(pack_padded_sequence(embedded, lengths, True, enforce_sorted=False))
            states = pad_packed_sequence(packed, batch_first=True)[0]
        states, summary = self.dropout(states), self.dropout(torch.cat([last[-2], last[-1]], dim=1))
        bias = torch.where(symbols == PAD, -torch.inf, 0.0)
        return Source(states, self.key(states), summary, bias), self.bridge(summary).tanh()

    def step(self, previous: Tensor, state: Tensor, source: Source) -> tuple[Tensor, Tensor, Tensor]:
        """(B,) last symbols -> what `readout` turns into logits, the next state, and the attention (B, S)."""
        if self.shape.attention:
            energies = self.energy((source.keys + self.query(state)[:, None]).tanh())[..., 0]
            attention = (energies + source.bias).softmax(dim=1)
            context = (attention[:, None] @ source.states)[:, 0]
        else:
            attention = source.bias.softmax(dim=1).expand(state.shape[0], -1)
            context = source.summary.expand_as(state)
        inputs = torch.cat([self.dropout(self.target_embedding(previous)), context], dim=1)
        state = self.decoder(inputs, state)
        return torch.cat([self.dropout(state), inputs], dim=1), state, attention

    def forward(self, symbols: Tensor, lengths: Tensor | None, previous: Tensor) -> Tensor:
        """Logits (B, T, target symbols), each step given the true symbol before it."""
        source, state = self.encode(symbols, lengths)
        outputs = []
        for symbol in previous.unbind(dim=1):
            output, state, _ = self.step(symbol, state, source)
            outputs.append(output)
        return self.readout(torch.stack(outputs, dim=1))
