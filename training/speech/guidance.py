"""Showing a new decoder where to listen. On a small corpus it would sooner learn the texts by heart than find out."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchaudio.functional import forced_align

from asr.ctc.alphabet import BLANK
from training.speech.labels import Labels

_SLACK_POSITIONS = 4


def guidance_loss(attention: Tensor, letters: Tensor, labels: Sequence[Labels]) -> Tensor:
    """How far attention strays from where the CTC head hears each word.

    `attention` is (B, heads, T, P) from the prompt's last token on, and `letters` the head's log-probabilities.
    The upper layers must attend to the word that is due, and the lower ones to the word just written.
    """
    losses = [attention.new_zeros(1)]
    for heads, heard, label in zip(attention, letters.detach().cpu(), labels, strict=True):
        if label.letters and 2 * len(label.letters) <= len(heard):
            places = _places(heard, label).to(attention.device)
            lower, upper = heads[:, : len(places) - 1, : len(heard)].chunk(2)
            masses = torch.cat([(lower * places[:-1]).sum(dim=2), (upper * places[1:]).sum(dim=2)])
            losses.append(-(masses + 1e-4).log().mean(dim=0))
    return torch.cat(losses).mean()


def _places(heard: Tensor, label: Labels) -> Tensor:
    """(tokens + 2, positions): what comes before the first word, each token's word, and what follows the last."""
    path = forced_align(heard[None], torch.tensor([label.letters]), blank=BLANK)[0][0]
    onsets = ((path != BLANK) & (path.diff(prepend=torch.tensor([BLANK])) != 0)).nonzero()[:, 0]
    words = onsets[torch.tensor(label.spans)]
    spans = torch.cat([torch.tensor([[0, words[0, 0]]]), words, torch.tensor([[words[-1, 1], len(heard)]])])
    spans += torch.tensor([-_SLACK_POSITIONS, _SLACK_POSITIONS])
    spans[-1, 0] = min(int(words[-1, 1]) + _SLACK_POSITIONS, len(heard) - 1)
    positions = torch.arange(len(heard))
    return (positions >= spans[:, :1]) & (positions <= spans[:, 1:])
