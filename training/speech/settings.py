"""What a user can ask of a training run. The command imports this, so it needs no torch."""

from dataclasses import dataclass
from pathlib import Path

from asr.errors import AuricleError
from asr.models.weights import INT4_BLOCK

# The share of what fine-tuning changed that an exported model keeps. The rest of the way it goes back to its start.
BLEND = 0.6


@dataclass(frozen=True)
class Habits:
    """How fine-tuning and training from random weights differ, unless told otherwise."""

    epochs: int
    learning_rate: float
    ctc_weight: float
    longest_joined_s: float


FINE_TUNING = Habits(epochs=3, learning_rate=5e-5, ctc_weight=0.3, longest_joined_s=26)
FROM_SCRATCH = Habits(epochs=20, learning_rate=3e-3, ctc_weight=0.5, longest_joined_s=8)


@dataclass(frozen=True)
class Settings:
    manifest: Path
    model: str = "base.en"  # From scratch, only its vocabulary is used.
    language: str = "en"
    validation: Path | None = None
    noise: Path | None = None
    from_scratch: bool = False
    width: int = 128
    layers: int = 4
    epochs: int | None = None
    learning_rate: float | None = None
    batch_seconds: int = 32
    restyle: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.width % INT4_BLOCK:
            raise AuricleError(f"the width must be a multiple of {INT4_BLOCK}, not {self.width}")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise AuricleError(f"the learning rate must be above 0 and at most 1, not {self.learning_rate}")

    @property
    def habits(self) -> Habits:
        return FROM_SCRATCH if self.from_scratch else FINE_TUNING
