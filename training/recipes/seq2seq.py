"""Train a text-to-text model on any file of pairs: `python -m training.recipes.seq2seq --help`."""

import hashlib
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from typer import Argument, Option

from asr.errors import AuricleError
from asr.files import atomic, require_unused
from asr.runtime import Device
from asr.tables import read_pairs
from asr.terminal import run_script
from asr.text.model import MAX_SYMBOLS, Description
from asr.text.symbols import END, PAD, Alphabet, Unit
from export.seq2seq import export_seq2seq
from training.devices import fast_precision, pick_device
from training.loop import Schedule, fit
from training.networks.seq2seq import Seq2Seq, Seq2SeqShape
from training.networks.weights import round_weights
from training.recipes.options import DeviceOption

_VALIDATION_ONE_IN = 50
_MAX_VALIDATION_PAIRS = 2000
_BATCHES_SORTED_TOGETHER = 8


class Pair(NamedTuple):
    source: list[int]
    target: list[int]


class Seq2SeqTask:
    def __init__(self, network: Seq2Seq, pairs: Sequence[Pair], batch_size: int, device: torch.device) -> None:
        self._network, self._device = network, device
        kept_back = [zlib.crc32(repr(pair.source).encode()) % _VALIDATION_ONE_IN == 0 for pair in pairs]
        self._validation = [pair for pair, back in zip(pairs, kept_back, strict=True) if back][:_MAX_VALIDATION_PAIRS]
        training = [pair for pair, back in zip(pairs, kept_back, strict=True) if not back]
        self._batches = _batches(training or list(pairs), batch_size)

    def loss(self, _progress: float) -> Tensor:
        with fast_precision(self._device):
            logits, targets = self._predict(next(self._batches))
        logits = logits.float()
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PAD, label_smoothing=0.02)

    def validate(self) -> str:
        """If each symbol is right given the true ones before it, greedy decoding gets the whole pair right."""
        if not self._validation:
            return "too few pairs to keep any back"
        logits, targets = self._predict(self._validation)
        exact = ((logits.argmax(dim=2) == targets) | (targets == PAD)).all(dim=1).float().mean()
        return f"{exact:.1%} of {len(targets)} kept-back pairs exact"

    def _predict(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        sources, targets = (self._padded(side) for side in zip(*pairs, strict=True))
        lengths = torch.tensor([len(pair.source) for pair in pairs])
        return self._network(sources, lengths, functional.pad(targets[:, :-1], (1, 0), value=END)), targets

    def _padded(self, rows: Sequence[list[int]]) -> Tensor:
        longest = max(map(len, rows))
        return torch.tensor([row + [PAD] * (longest - len(row)) for row in rows], device=self._device)


def _batches(pairs: list[Pair], size: int) -> Iterator[list[Pair]]:
    """Endless shuffled batches, each of similar lengths so that little of it is padding."""
    order, span = random.Random(0), size * _BATCHES_SORTED_TOGETHER
    while True:
        order.shuffle(pairs)
        for start in range(0, len(pairs), span):
            pool = sorted(pairs[start : start + span], key=lambda pair: len(pair.target))
            batches = [pool[at : at + size] for at in range(0, len(pool), size)]
            yield from order.sample(batches, len(batches))


def main(
    pairs: Annotated[Path, Argument(help="A TSV, CSV or JSON-lines file of source and target.")],
    out: Annotated[Path, Option(help="A new folder for the model. OUT.pt is the checkpoint; a rerun resumes it.")],
    attention: Annotated[bool, Option(help="Without it, the plain encoder-decoder.")] = True,
    source_unit: Annotated[Unit, Option(help="What one source symbol is.")] = Unit.CHARACTER,
    target_unit: Annotated[Unit, Option(help="What one target symbol is.")] = Unit.CHARACTER,
    width: Annotated[int, Option(min=8, max=4096, help="Of the GRUs.")] = 128,
    layers: Annotated[int, Option(min=1, max=8, help="Of the encoder.")] = 1,
    dropout: Annotated[float, Option(min=0, max=0.9, help="Raise it for few pairs.")] = 0.1,
    steps: Annotated[int, Option(min=1, help="How many batches to learn from.")] = 3000,
    batch_size: Annotated[int, Option(min=1, help="Pairs in a batch.")] = 128,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train an attention encoder-decoder from scratch, and export it to ONNX.

    Example: python -m training.recipes.seq2seq pairs.tsv --out runs/model
    """
    require_unused(out)
    texts = read_pairs(pairs)
    source, target = (
        Alphabet.of((s for s, _ in texts), source_unit),
        Alphabet.of((t for _, t in texts), target_unit),
    )
    encoded = [Pair([*source.encode(s), END], [*target.encode(t), END]) for s, t in texts]
    if (longest := max(len(side) for pair in encoded for side in pair) - 1) > MAX_SYMBOLS:
        raise AuricleError(f"{pairs}: it has a text of {longest} symbols, and the limit is {MAX_SYMBOLS}")

    torch.manual_seed(0)
    place = pick_device(device)
    shape = Seq2SeqShape(len(source.symbols), len(target.symbols), width // 4 * 4, layers, attention)
    network = Seq2Seq(shape, dropout).to(place)
    task = Seq2SeqTask(network, encoded, batch_size, place)
    job = {"pairs": hashlib.sha256(repr(encoded).encode()).hexdigest(), "batch": batch_size, "dropout": dropout}
    checkpoint = out.resolve().with_name(f"{out.resolve().name}.pt")
    fit(network, task.loss, Schedule(3e-3, steps), checkpoint, job=job | asdict(shape), validate=task.validate)
    description = Description(source, target, max(len(pair.target) for pair in encoded))
    with atomic(out.resolve()) as folder:
        export_seq2seq(round_weights(network), description, folder, texts[0])
    print(out)


if __name__ == "__main__":
    run_script(main)
