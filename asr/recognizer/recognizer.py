"""The recognizer that users hold: audio of any length in, passages out."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias, cast

import numpy as np

from asr.audio.files import AudioFile, AudioSource
from asr.audio.pcm import Samples, as_samples
from asr.errors import AuricleError
from asr.live import END_SILENCE_S, Stream
from asr.recognizer.cues import segments
from asr.recognizer.languages import AUTO, Models
from asr.recognizer.options import Options
from asr.recognizer.pieces import speech_in
from asr.recognizer.reading import Reading
from asr.recognizer.router import LanguageRouter
from asr.runtime import Device, Hardware
from asr.segmenter.segmenter import Utterance
from asr.text.dates import with_iso_dates
from asr.transcript import Alternative, Passage, Transcript

Audio: TypeAlias = AudioSource | np.ndarray | Iterable[Samples]

DEFAULTS = Options()


class Recognizer:
    """Keeps nothing between calls, so threads can share one."""

    def __init__(self, models: Models) -> None:
        self.models = models

    def transcribe(self, audio: Audio, options: Options = DEFAULTS) -> Transcript:
        """Transcribe a path, a binary file, an array of 16 kHz mono samples, or an iterator of such arrays."""
        return Transcript(tuple(self.passages(audio, options)))

    def passages(self, audio: Audio, options: Options = DEFAULTS) -> Iterator[Passage]:
        """Like `transcribe`, but lazily: text comes as the audio is read, and memory stays flat."""
        return map(to_passage, self.readings(_blocks(audio), options))

    def stream(
        self, options: Options = DEFAULTS, *, end_silence_s: float = END_SILENCE_S, partials: bool = True
    ) -> Stream:
        """Recognize live audio: `feed` it samples, and it returns captions."""
        return Stream(self.models, options, end_silence_s=end_silence_s, partials=partials)

    def readings(self, blocks: Iterable[Samples], options: Options = DEFAULTS) -> Iterator[Reading]:
        """The searches behind the passages, for diagnostics."""
        router = LanguageRouter(self.models, options)
        speech = speech_in(blocks, doubting=self.models.get(english=True).has_head)
        return chain.from_iterable(map(router.readings, _batches(speech, self.models.batch_windows)))


def load(model: str = AUTO, *, threads: int | None = None, device: Device | str = Device.AUTO) -> Recognizer:
    """Load "auto", a size such as "base.en", a hub name or a folder. The first use downloads the weights."""
    if device not in tuple(Device):
        raise AuricleError(f"the device must be one of {', '.join(Device)}, not {device!r}")
    return Recognizer(Models(model, Hardware(threads, Device(device))))


def to_passage(reading: Reading) -> Passage:
    words = with_iso_dates(reading.words) if reading.options.iso_dates else reading.words
    alternatives = (
        Alternative(reading.vocabulary.decode(each.tokens).strip(), reading.options.search.score(each))
        for each in reading.hypotheses
    )
    return Passage(reading.language, tuple(segments(words)), tuple(alternatives))


def _batches(speech: Iterable[Utterance], size: int) -> Iterator[list[Utterance]]:
    """If the audio breaks, what came before the break still comes out first."""
    batch = []
    try:
        for piece in speech:
            batch.append(piece)
            if len(batch) == size:
                yield batch
                batch = []
    except AuricleError:
        yield batch
        raise
    yield batch


def _blocks(audio: Audio) -> Iterator[Samples]:
    if isinstance(audio, np.ndarray) or (isinstance(audio, list) and audio and np.isscalar(audio[0])):
        yield as_samples(audio)
    elif isinstance(audio, str | os.PathLike) or hasattr(audio, "read"):
        with AudioFile(cast(AudioSource, audio)) as file:
            yield from file
    else:
        yield from map(as_samples, audio)
