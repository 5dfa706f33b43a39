"""Held-out real speech as a trial of wake words: phrases that were said, and hours in which they were not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from asr.audio.pcm import SAMPLE_RATE, Reblocker, Samples, at_peak, to_samples
from asr.progress import track
from training.data.speech_set import CLIP_PEAK
from training.data.streams import Streams
from training.data.utterances import Utterance, pieces
from training.synthesis.scripts import mistaken_for, vocabulary
from wakeword.phonetics.phonemes import to_classes
from wakeword.phonetics.phrase import Phrase
from wakeword.stages.judge import Candidate
from wakeword.stages.spotter import Spotter
from wakeword.words import shipped
from wakeword.words.card import Card
from wakeword.words.evidence import Evidence
from wakeword.words.listener import BLOCK_SAMPLES
from wakeword.words.word import Word

_PHONEMES = range(5, 13)
# A wake word is said deliberately, and a reader's "of the" is not.
_MIN_PHONEME_SAMPLES = to_samples(0.07)
_AROUND_SAMPLES = to_samples(1.0)
_HARSHNESS = 0.7


@dataclass(frozen=True)
class Saying:
    phrase: Phrase
    mistaken: Phrase  # one that this audio does not say
    audio: Samples


@dataclass(frozen=True)
class Talk:
    audio: Samples
    phonemes: bytes  # all that it says, where that is known

    def says(self, phrase: Phrase) -> bool:
        return bytes(to_classes(phrase.phonemes)) in self.phonemes


class Material:
    def __init__(self, streams: Streams, utterances: Sequence[Utterance]) -> None:
        self._streams, self._utterances = streams, utterances
        self._random = np.random.default_rng(0)

    def sayings(self, count: int) -> Iterator[Saying]:
        """A word or three, half of the time cut out and half of the time amid their sentence."""
        found = [
            (piece, whole)
            for whole in self._utterances
            for piece in pieces([whole], 12, self._streams.random)
            if len(piece.words) <= 3 and len(piece.phonemes) in _PHONEMES and len(piece.words[-1]) > 3
            if _MIN_PHONEME_SAMPLES <= piece.length / len(piece.phonemes) <= 2.5 * _MIN_PHONEME_SAMPLES
        ]
        for index in track(self._random.permutation(len(found))[:count], "Cutting out phrases"):
            piece, whole = found[index]
            reach = _AROUND_SAMPLES * (index % 2)
            before, after = min(reach, piece.start - whole.start), min(reach, _end(whole) - _end(piece))
            cut = self._streams.samples(
                replace(piece, start=piece.start - before, length=before + piece.length + after)
            )
            audio = np.pad(cut.numpy().astype(np.float32), (_AROUND_SAMPLES - before, _AROUND_SAMPLES - after))
            phrase = Phrase.parse(" ".join(piece.words))
            yield Saying(phrase, mistaken_for(phrase, self._random), self.played(audio))

    def talk(self) -> Iterator[Talk]:
        for each in self._utterances:
            samples = self._streams.samples(each).numpy().astype(np.float32)
            yield Talk(self.played(samples), bytes(each.phonemes.tolist()))

    def names(self, count: int) -> list[Phrase]:
        """Phrases such as people choose: a rare word or two, or a greeting and a name."""
        phrases: dict[str, Phrase] = {}
        while len(phrases) < count:
            first, second = (vocabulary()[at] for at in self._random.integers(len(vocabulary()), size=2))
            phrase = Phrase.parse(f"{self._random.choice(['', '', '', 'hey', 'okay', first])} {second}")
            if len(phrase.phonemes) in _PHONEMES:
                phrases[phrase.text] = phrase
        return list(phrases.values())

    def played(self, samples: Samples) -> Samples:
        return self._streams.acoustics(torch.from_numpy(at_peak(samples, CLIP_PEAK))[None], None, _HARSHNESS)[0].numpy()


def candidates(cards: Sequence[Card], clips: Sequence[Samples]) -> Iterator[list[Candidate]]:
    """For each clip of one stream, all that pass the gate, with every stage's evidence."""
    spotter = Spotter([Word(card, shipped.listener()) for card in cards], -np.inf, verify=True)
    for clip in clips:
        blocks = Reblocker(BLOCK_SAMPLES)
        found = [each for block in (*blocks.feed(clip), *blocks.flush()) for each in spotter.hear(block)]
        yield [each for each in found if not each.dropped_by]


def at_its_end(card: Card, saying: Saying) -> list[Evidence]:
    end_s = (len(saying.audio) - _AROUND_SAMPLES) / SAMPLE_RATE
    (found,) = candidates([card], [saying.audio])
    return [each.evidence for each in found if end_s - 0.2 < each.detection.time < end_s + 0.8]


def _end(utterance: Utterance) -> int:
    return utterance.start + utterance.length
