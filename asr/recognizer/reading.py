"""Decoding one utterance, with the guards against Whisper's habits: looping, stopping early, and inventing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.audio.pcm import STEP_S, STEP_SAMPLES, Floats
from asr.recognizer.model import Model, Window, WindowDecoder
from asr.recognizer.options import Options
from asr.recognizer.timing import group_words, speech_attention, timed_words
from asr.recognizer.tokens import ENGLISH, Task
from asr.search import Hypothesis
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

_SUREST_STEPS = 5
# The segmenter's sureness, and the doubt that is allowed with it.
_DOUBT_ALLOWED = (0.4, 0.97, 0.995), (0.5, 0.6, 1.0)
_MIN_SPLIT_STEPS = round(4 / STEP_S)
_MAX_UNREAD_STEPS = round(2 / STEP_S)


@dataclass(frozen=True)
class Reading:
    """One search over one utterance, with all that diagnostics need to repeat it."""

    utterance: Utterance
    model: Model
    language: str  # the one spoken
    options: Options
    decoder: WindowDecoder
    hypotheses: list[Hypothesis]

    @property
    def best(self) -> Hypothesis:
        return self.hypotheses[0]

    @property
    def written_language(self) -> str:
        return ENGLISH if self.options.task == Task.TRANSLATE else self.language

    @property
    def mean_log_prob(self) -> float:
        return self.best.log_prob / len(self.best.log_probs)

    @cached_property
    def words(self) -> list[Word]:
        best = self.best if self.best.finished else _without_loop(self.best)
        return timed_words(best, self.model.tokens, self.written_language, self.utterance)

    def attention(self) -> tuple[Floats, list[str]]:
        """Where each word was attending, (words, positions of 20 ms), and the words."""
        weights = speech_attention(self.best, self.utterance)
        groups = list(group_words(self.best.tokens, self.model.tokens, self.written_language))
        rows = [weights[first : last_spoken + 1].mean(axis=0) for _, first, last_spoken, _ in groups]
        return np.stack(rows), [text.strip() for text, *_ in groups]

    @property
    def is_invented(self) -> bool:
        """The surer the segmenter was of speech, the more Whisper must doubt it."""
        sureness = np.sort(self.utterance.speech)[-_SUREST_STEPS:].mean()
        return bool(self.decoder.doubt > np.interp(sureness, *_DOUBT_ALLOWED))


def read(model: Model, utterance: Utterance, language: str, options: Options, window: Window | None = None) -> Reading:
    prompt = model.tokens.prompt(language, Task(options.task))
    decoder = model.decoder(window or model.encode(utterance.samples), prompt)
    return Reading(utterance, model, language, options, decoder, options.search.run(decoder))


def read_soundly(utterance: Utterance, reader: Callable[[Utterance], Reading]) -> Iterator[Reading]:
    """One reading if it is sound; otherwise what reading the utterance in parts gives."""
    reading = reader(utterance)
    if reading.is_invented or not reading.words:
        return
    if cut := _place_to_cut(reading):
        parts = [utterance.part(0, cut), utterance.part(cut)]
    else:
        yield reading
        read_steps = _step_of(reading.words[-1].end, utterance)
        stopped_early = read_steps and _follows_speech(reading) and _too_much_speech(utterance.part(read_steps))
        parts = [utterance.part(read_steps)] if stopped_early else []
    for part in parts:
        if len(part.voiced):
            yield from read_soundly(part, reader)


def _place_to_cut(reading: Reading) -> int | None:
    """Near the middle if the decoder looped; if it skipped some speech, before the word that is stretched over it."""
    utterance = reading.utterance
    steps = len(utterance.samples) // STEP_SAMPLES
    if not reading.best.finished and steps >= _MIN_SPLIT_STEPS:
        return utterance.quietest_step(steps // 4, steps * 3 // 4)
    for word in reading.words if _follows_speech(reading) else ():
        start, end = _step_of(word.start, utterance), min(_step_of(word.end, utterance), steps)
        if _too_much_speech(utterance.part(start, end)):
            return utterance.quietest_step(start, end)
    return None


def _follows_speech(reading: Reading) -> bool:
    """A translation's words are not in the order of the speech, so their times prove nothing."""
    return reading.written_language == reading.language


def _too_much_speech(unread: Utterance) -> bool:
    return len(unread.voiced) > _MAX_UNREAD_STEPS


def _step_of(time_s: float, utterance: Utterance) -> int:
    return max(round((time_s - utterance.start_s) / STEP_S), 0)


def _without_loop(looping: Hypothesis) -> Hypothesis:
    """Keep one turn of whatever the hypothesis ends up repeating."""
    tokens = np.array(looping.tokens)
    kept = len(tokens)
    for period in range(1, len(tokens) // 2):
        differences = np.flatnonzero(tokens[period:] != tokens[:-period])
        kept = min(kept, period + (int(differences[-1]) + 1 if len(differences) else 0))
    return Hypothesis(looping.tokens[:kept], looping.log_probs[: kept + 1], looping.attention[: kept + 1])
