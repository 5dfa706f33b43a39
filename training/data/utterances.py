"""Transcribed clips as the networks learn from them: words, phonemes, and when each phoneme begins."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torchaudio.functional import forced_align

from asr.audio.pcm import STEP_SAMPLES, to_samples
from asr.progress import track
from asr.search import Indices
from training.data.speech_set import SpeechSet
from training.networks.streaming import ConvGru
from wakeword.phonetics.dictionary import split_words
from wakeword.phonetics.phonemes import BLANK, to_classes
from wakeword.phonetics.phrase import pronounce
from wakeword.stages.alignment import LAG_STEPS

_BATCH_CLIPS = 32
_LONGEST_PHONEME_SAMPLES = to_samples(0.3)
_MAX_PIECE_WORDS = 5


@dataclass(frozen=True, eq=False)
class Utterance:
    start: int  # in the speech set's samples
    length: int
    held_out: bool
    words: Sequence[str]
    phonemes: Indices
    firsts: Indices  # the index of each word's first phoneme
    onsets: Indices  # the sample at which each phoneme begins, counted from `start`; zeros until aligned

    def cut(self, first: int, stop: int) -> Self:
        """Words `first` to `stop` alone."""
        begin, end = np.r_[self.firsts, len(self.phonemes)][[first, stop]]
        onsets = np.r_[self.onsets, self.length]
        start = int(onsets[begin])
        length = int(min(onsets[end] + STEP_SAMPLES, onsets[end - 1] + _LONGEST_PHONEME_SAMPLES, self.length))
        return replace(
            self,
            start=self.start + start,
            length=length - start,
            words=self.words[first:stop],
            phonemes=self.phonemes[begin:end],
            firsts=self.firsts[first:stop] - begin,
            onsets=onsets[begin:end] - start,
        )


def read_utterances(speech_set: SpeechSet) -> list[Utterance]:
    """The clips whose text is all in English letters; there is no telling how digits were read out."""
    utterances = []
    for clip in speech_set.clips:
        words = split_words(clip.text)
        if words and all(word.isascii() and not word.isdecimal() for word in words):
            said = [_classes(word) for word in words]
            phonemes, firsts = np.concatenate(said), np.cumsum([0, *map(len, said[:-1])])
            utterances.append(
                Utterance(clip.start, clip.length, clip.held_out, words, phonemes, firsts, np.zeros_like(phonemes))
            )
    return utterances


@torch.no_grad()
def align(listener: ConvGru, speech: torch.Tensor, utterances: Sequence[Utterance]) -> Iterator[Utterance]:
    """Time each phoneme by the listener's likeliest path. Clips with more phonemes than time for them are dropped."""
    ordered = sorted(utterances, key=lambda each: each.length)
    for at in track(range(0, len(ordered), _BATCH_CLIPS), "Aligning"):
        batch = ordered[at : at + _BATCH_CLIPS]
        audio = pad_sequence([speech[each.start : each.start + each.length] / 32768 for each in batch], True)
        audio = functional.pad(audio, (0, -audio.shape[1] % STEP_SAMPLES + 2 * LAG_STEPS * STEP_SAMPLES))
        log_probs = listener(audio, listener.initial_state(len(batch)))[1].log_softmax(dim=2).cpu()
        for utterance, row in zip(batch, log_probs, strict=True):
            if len(utterance.phonemes) < utterance.length / STEP_SAMPLES:
                path = forced_align(row[None], torch.from_numpy(utterance.phonemes)[None], blank=BLANK)[0][0].numpy()
                steps = np.flatnonzero((path != BLANK) & (np.diff(path, prepend=BLANK) != 0))
                onsets = ((steps + 1 - LAG_STEPS) * STEP_SAMPLES).clip(0, utterance.length - 1)
                yield replace(utterance, onsets=onsets)


def pieces(utterances: Iterable[Utterance], each: int, dice: random.Random) -> Iterator[Utterance]:
    """Runs of a few words cut from aligned utterances: wake words and commands are short, and stand alone."""
    for utterance in utterances:
        for first in dice.choices(range(len(utterance.words)), k=each):
            piece = utterance.cut(first, min(first + dice.randint(1, _MAX_PIECE_WORDS), len(utterance.words)))
            if len(piece.phonemes) > 2:
                yield piece


@cache
def _classes(word: str) -> Indices:
    return np.array(to_classes(pronounce(word, guesses=1)[0]), np.int64)
