"""The networks that train together: the encoder-decoder and its CTC head."""

import math
from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, nn

from asr.ctc.alphabet import LETTERS
from asr.models.architecture import GRAPH_VOCABULARY, Architecture
from asr.models.checkpoint import Checkpoint, head_file
from training.networks.ctc import CtcHead
from training.networks.weights import load_weights
from training.networks.whisper import Whisper

_POSITION_SCALE = 0.5
_SHORTEST_PERIOD, _LONGEST_PERIOD = 6, 3000


class SpeechModel(nn.Module):
    """`rows` gives each token's row of the vocabulary.

    From random weights, all the tokens that the corpus lacks share one row, which makes a step far cheaper.
    """

    rows: Tensor

    def __init__(self, whisper: Whisper, head: CtcHead | None, rows: Tensor, probe: nn.Linear | None = None) -> None:
        super().__init__()
        self.whisper, self.head, self.probe = whisper, head, probe
        self.register_buffer("rows", rows)
        if head:
            head.sounds.norm.requires_grad_(False)
            head.sounds.classifier.requires_grad_(False)

    @classmethod
    def pretrained(cls, model: str) -> Self:
        """A checkpoint with no CTC head gets none: a short fine-tuning cannot make one that deserves trust."""
        whisper, start = Whisper.load(model), Checkpoint.open(model)
        weights = head_file(start.folder, start.digest())
        for module in whisper.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)
        head = load_weights(CtcHead(whisper.architecture.width), weights) if weights else None
        return cls(whisper, head, torch.arange(len(whisper.decoder.embed_tokens.weight)))

    @classmethod
    @torch.no_grad()
    def random(cls, architecture: Architecture, tokens: Iterable[int], vocabulary: int = GRAPH_VOCABULARY) -> Self:
        """The probe reads letters straight off the encoder, which would otherwise leave all the work to the head."""
        used, width = sorted(set(tokens)), architecture.width
        rows = torch.zeros(vocabulary, dtype=torch.int64)
        rows[used] = torch.arange(len(used)) + 1
        whisper = Whisper(architecture, len(used) + 1)
        encoder, decoder = whisper.encoder, whisper.decoder
        decoder.embed_tokens.weight.normal_(0, 2 / math.sqrt(width))
        for positions, scale in ((encoder.embed_positions, _POSITION_SCALE), (decoder.embed_positions, 0.1)):
            positions.requires_grad_(False).weight.copy_(scale * _sinusoids(*positions.weight.shape))
        for convolution in (encoder.conv1, encoder.conv2):
            convolution.weight.mul_(3)
        # With keys like its queries, attention starts out on each position's neighbours.
        for name, weight in encoder.named_parameters():
            if name.endswith("k_proj.weight"):
                weight.copy_(encoder.get_parameter(name.replace("k_proj", "q_proj")).mul_(2))
        return cls(whisper, CtcHead(width), rows, nn.Linear(width, len(LETTERS)))

    def log_probs(self, states: Tensor) -> Tensor:
        """For each row of the vocabulary, the probability of all its tokens together."""
        logits = self.whisper.decoder.embed_tokens.logits(states).float()
        return (logits + self.rows.bincount().log()).log_softmax(dim=-1)


def _sinusoids(length: int, width: int) -> Tensor:
    periods = torch.logspace(math.log10(_SHORTEST_PERIOD), math.log10(_LONGEST_PERIOD), width // 2)
    angles = 2 * math.pi * torch.arange(length)[:, None] / periods
    return torch.cat([angles.sin(), angles.cos()], dim=1)
