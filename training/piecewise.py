"""Running a streaming network for training."""

from torch import Tensor

from training.data.augment import Dice
from training.devices import fast_precision
from training.networks.streaming import ConvGru

PIECE_STEPS = 64


class Piecewise:
    """Runs the GRU over short pieces side by side: a CPU takes few wide steps much faster than many narrow ones.

    Each piece starts from some earlier piece's memory, so the GRU also learns to recover from any.
    """

    def __init__(self, network: ConvGru, dice: Dice) -> None:
        self._network, self._dice = network, dice
        self._memories = network.initial_state(1)[-1]

    def __call__(self, log_mel: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, frames of whole pieces, bands) -> features and logits, each (batch, steps, ...)"""
        network = self._network
        with fast_precision(log_mel.device):
            states = network.convolve(log_mel, network.initial_state(len(log_mel))[1:-1])[0]
        pieces = states.float().reshape(-1, PIECE_STEPS, states.shape[2])
        memories = self._memories[:, self._dice.index(self._memories.shape[1], len(pieces))]
        with fast_precision(log_mel.device, recurrent=True):
            features, memories = network.recur(pieces, memories)
        self._memories = memories.detach().float()
        features = features.float().reshape(states.shape)
        return features, network.classifier(features)
