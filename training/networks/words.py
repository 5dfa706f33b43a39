"""From the listener's output to wake words.

One GRU serves every word. What it is told of a word is a matrix of *filters*, through which it hears the listener.
A typed word's filters are computed from its phonemes; a trained word's start from those and are learnt.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.networks.streaming import LISTENER, ConvGru
from wakeword.phonetics.phonemes import BLANK, CLASSES, SLOTS

HEARD = LISTENER.width + len(CLASSES) + 1
FILTERS = 2 * SLOTS
_FLOOR_NATS = 10
_WIDTH = 128


def hearing(features: Tensor, log_probs: Tensor) -> Tensor:
    """The listener's outputs as the filters take them, with a constant for their bias: (batch, steps, HEARD)."""
    phonemes = log_probs.clamp(min=-_FLOOR_NATS) * (4 / _FLOOR_NATS) + 3
    return functional.pad(torch.cat([features, phonemes], dim=2), (0, 1), value=1.0)


class PhraseEncoder(nn.Module):
    """Half of the filters each listen for one phoneme among its neighbours; the rest are the same for all phrases."""

    def __init__(self) -> None:
        super().__init__()
        self.phonemes = nn.Embedding(len(CLASSES), _WIDTH // 4)
        self.context = nn.Sequential(nn.Linear(3 * _WIDTH // 4, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, HEARD))
        self.common = nn.Parameter(torch.randn(FILTERS - SLOTS, HEARD) * HEARD**-0.5 / 2)

    def forward(self, slots: Tensor) -> Tensor:
        """(phrases, SLOTS) phonemes, the last first -> (phrases, HEARD, FILTERS)"""
        around = self.phonemes(functional.pad(slots, (1, 1)).unfold(1, 3, 1)).flatten(2)
        places = torch.arange(HEARD, device=slots.device) - LISTENER.width
        # Each filter starts as its phoneme's own log-probability, or as a constant for a slot that is empty.
        own = (places == torch.where(slots == BLANK, len(CLASSES), slots)[..., None]).float()
        filters = [own + 0.05 * self.context(around), self.common.expand(len(slots), -1, -1)]
        return torch.cat(filters, dim=1).transpose(1, 2)


class WordGru(nn.Module):
    """Follows a word's filters through time, and fires just after the word ends."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(FILTERS, _WIDTH, batch_first=True)
        self.classifier = nn.Linear(_WIDTH, 1)

    def initial_state(self, words: int) -> Tensor:
        return self.classifier.weight.new_zeros(1, words, _WIDTH)

    def forward(self, filtered: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """(words, steps, FILTERS) -> logits (words, steps), and the next memory."""
        states, memory = self.gru(filtered, memory)
        return self.classifier(states)[..., 0], memory


class WakeNetworks(nn.Module):
    """All that words share."""

    def __init__(self) -> None:
        super().__init__()
        self.listener, self.phrases, self.word = ConvGru(LISTENER), PhraseEncoder(), WordGru()
