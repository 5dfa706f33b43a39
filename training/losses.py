"""Objectives and measures that several recipes share."""

from collections.abc import Sequence

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from asr.ctc.alphabet import BLANK
from asr.search import Indices


def ctc_loss(log_probs: Tensor, targets: Sequence[Indices], steps: Sequence[int] | None = None) -> Tensor:
    """The mean for each label, given (batch, steps, classes) and, if they differ, how long the rows are."""
    labels = torch.from_numpy(np.concatenate(targets)).to(log_probs.device)
    lengths = torch.tensor(steps or [log_probs.shape[1]] * len(targets)), torch.tensor([len(row) for row in targets])
    loss = functional.ctc_loss(log_probs.transpose(0, 1), labels, *lengths, BLANK, "sum", zero_infinity=True)
    return loss / max(len(labels), 1)


def label_errors(log_probs: Tensor, targets: Sequence[Indices]) -> float:
    """The edit distance of the greedy path, as a share of the labels."""
    paths = (row.unique_consecutive().tolist() for row in log_probs.argmax(dim=2).cpu())
    said = ([label for label in path if label != BLANK] for path in paths)
    return sum(map(Levenshtein.distance, said, (row.tolist() for row in targets))) / sum(map(len, targets))
