"""The joint CTC and attention loss."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from asr.recognizer.padding import Padding
from asr.search import Indices
from training.data.augment import Dice, mask
from training.devices import fast_precision
from training.losses import ctc_loss, label_errors
from training.speech.batches import Batch
from training.speech.guidance import guidance_loss
from training.speech.model import SpeechModel

_IGNORED = -1
_MASKING = 1.0
_GUIDANCE_WEIGHT = 0.5


class _Outputs(NamedTuple):
    log_probs: Tensor  # (all the batch's tokens, vocabulary)
    targets: Tensor
    attention: Tensor
    heard: Tensor


class Objective(nn.Module):
    """A module, so that DistributedDataParallel can wrap it. It pads clips as the run time will."""

    def __init__(self, model: SpeechModel, padding: Padding, prompt: Sequence[int], end: int, ctc_weight: float):
        super().__init__()
        self.model = model
        self._padding, self._prompt, self._end, self._ctc_weight = padding, prompt, end, ctc_weight

    def forward(self, batch: Batch, seed: int) -> Tensor:
        model, device = self.model, batch.samples.device
        torch.manual_seed(seed)
        dice = Dice(seed, device)
        with model.whisper.encoder.spectrogram.register_forward_hook(lambda _, __, mel: mask(mel, dice, _MASKING)):
            outputs = self._run(batch)
        loss = nn.functional.nll_loss(outputs.log_probs, outputs.targets)
        if model.head is None:
            return loss
        with fast_precision(device):
            letters = model.head(outputs.heard)[0]
        loss = (1 - self._ctc_weight) * loss + self._ctc_weight * _spelling_loss(letters, batch)
        if model.probe is None:
            return loss
        probed = model.probe(outputs.heard.float()).log_softmax(dim=2)
        guidance = guidance_loss(outputs.attention.float(), letters, batch.labels)
        return loss + self._ctc_weight * _spelling_loss(probed, batch) + _GUIDANCE_WEIGHT * guidance

    def validate(self, batches: Iterable[Batch]) -> str:
        """The decoder is given the right tokens so far, so this is quick but kinder than a word error rate."""
        surprise, wrong_tokens, tokens, wrong_letters, letters = 0.0, 0, 0, 0.0, 0
        for batch in batches:
            outputs = self._run(batch)
            surprise += float(nn.functional.nll_loss(outputs.log_probs, outputs.targets, reduction="sum"))
            wrong_tokens += int((outputs.log_probs.argmax(dim=1) != outputs.targets).sum())
            tokens += len(outputs.targets)
            rows, spelt = _spelt(batch)
            if self.model.head and rows:
                count = sum(map(len, spelt))
                wrong_letters += count * label_errors(self.model.head(outputs.heard[rows].float())[0], spelt)
                letters += count
        report = f"held out: loss {surprise / tokens:.3f}, {wrong_tokens / tokens:.1%} of next tokens wrong"
        return f"{report}, {wrong_letters / letters:.1%} of CTC letters" if letters else report

    def _run(self, batch: Batch) -> _Outputs:
        model, device, first = self.model, batch.samples.device, len(self._prompt) - 1
        texts = [model.rows[[*self._prompt, *label.tokens, self._end]] for label in batch.labels]
        padded = pad_sequence(texts, batch_first=True, padding_value=_IGNORED)
        targets, decoder = padded[:, first + 1 :], model.whisper.decoder
        with fast_precision(device):
            audio = model.whisper.encoder.encode(batch.samples, self._padding)
            states, _, attention = decoder(padded[:, :-1].clamp(min=0), decoder.remember(audio.states), audio.bias)
            log_probs = model.log_probs(states[:, first:][targets != _IGNORED])
        return _Outputs(log_probs, targets[targets != _IGNORED], attention[:, :, first:], audio.heard)


def _spelt(batch: Batch) -> tuple[list[int], list[Indices]]:
    rows = [row for row, label in enumerate(batch.labels) if label.letters]
    return rows, [np.array(batch.labels[row].letters, np.int64) for row in rows]


def _spelling_loss(log_probs: Tensor, batch: Batch) -> Tensor:
    """With nothing to spell it is a zero that still reaches every weight, as the other processes expect."""
    rows, spelt = _spelt(batch)
    return ctc_loss(log_probs[rows], spelt) if rows else 0 * log_probs.sum()
