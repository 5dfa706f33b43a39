"""The CTC head: letters and phonemes read straight off the encoder, a position at a time."""

from torch import Tensor, nn
from torch.nn import functional

from asr.ctc.alphabet import LETTERS
from training.networks.streaming import ConvBlock
from wakeword.phonetics.phonemes import CLASSES

_WIDTH = 256
_KERNEL_POSITIONS = 9
_BLOCKS = 4


class _Stage(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ConvBlock(_WIDTH, _KERNEL_POSITIONS) for _ in range(_BLOCKS))
        self.norm = nn.LayerNorm(_WIDTH)
        self.classifier = nn.Linear(_WIDTH, classes)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        for block in self.blocks:
            states = block(states, functional.pad(states, (0, 0, _KERNEL_POSITIONS // 2, _KERNEL_POSITIONS // 2)))
        return states, self.classifier(self.norm(states)).float().log_softmax(dim=2)


class CtcHead(nn.Module):
    """Sounds first, then spelling. The phonemes also serve the wake-word verifier."""

    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Dropout(0.1), nn.Linear(encoder_width, _WIDTH), nn.LayerNorm(_WIDTH))
        self.sounds, self.spelling = _Stage(len(CLASSES)), _Stage(len(LETTERS))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's states for the clip, not its padding -> log-probabilities of letters and of phonemes."""
        states, phonemes = self.sounds(self.stem(states))
        return self.spelling(states)[1], phonemes
