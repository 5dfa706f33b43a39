"""One live stream: samples in, captions out."""

from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from asr.audio.pcm import SAMPLE_RATE, STEP_SAMPLES, Reblocker, as_samples
from asr.errors import AuricleError
from asr.live.draft import Draft
from asr.live.finals import FinalReader
from asr.live.glance import glance
from asr.live.pace import Pace
from asr.recognizer.languages import Models
from asr.recognizer.options import Options
from asr.segmenter.segmenter import Cuts, Segmenter, Utterance
from asr.transcript import Word, join_words

END_SILENCE_S = 0.8
_END_SILENCE_RANGE_S = 0.2, 5.0
# Shorter than a file's, so that speech with no pause in it still gives finals often.
_LONGEST_S = 20.0
_BLOCK_STEPS = 2
BLOCK_SAMPLES = _BLOCK_STEPS * STEP_SAMPLES
_PARTIAL_EVERY_SAMPLES = 5 * BLOCK_SAMPLES


@dataclass(frozen=True)
class Caption:
    """The text of one utterance. Each replaces the last, until a final one closes the utterance.

    A final is never empty. An empty partial takes back words that turned out to be noise.
    """

    text: str
    final: bool
    start: float
    end: float
    time: float  # how much of the stream had been heard; like the others, in seconds


class Stream:
    """Finals depend on the audio alone. Partials thin out when chunks are long or the machine is slow."""

    def __init__(
        self, models: Models, options: Options, *, end_silence_s: float = END_SILENCE_S, partials: bool = True
    ) -> None:
        least_s, most_s = _END_SILENCE_RANGE_S
        if not least_s <= end_silence_s <= most_s:
            raise AuricleError(f"the silence that ends speech must be {least_s} to {most_s:g} s, not {end_silence_s}")
        self._models, self._options, self._partials = models, options, partials
        self._cuts = Cuts(end_silence_s, _LONGEST_S, _BLOCK_STEPS)
        self.reset()

    def reset(self) -> None:
        """Forget all audio, and count time from zero again."""
        self._blocks, self._segmenter = Reblocker(BLOCK_SAMPLES), Segmenter(self._cuts)
        self._finals, self._draft, self._pace = FinalReader(self._models, self._options), Draft(), Pace()
        self._heard_samples = self._partial_due_at = 0
        self._shown = ""

    @property
    def speaking(self) -> bool:
        """Whether speech has begun and its end has not been found yet."""
        return self._segmenter.under_way is not None

    def feed(self, samples: ArrayLike) -> list[Caption]:
        """Take any number of 16 kHz mono samples, int16 or float."""
        if not len(blocks := self._blocks.feed(as_samples(samples))):
            return []
        captions = []
        for block in blocks:
            self._heard_samples += BLOCK_SAMPLES
            self._pace.hear(BLOCK_SAMPLES / SAMPLE_RATE)
            captions += self._finish(self._segmenter.feed(block))
        if self._pace.has_time and (utterance := self._segmenter.under_way):
            with self._pace.working():
                captions += self._work_ahead(utterance)
        return captions

    def flush(self) -> list[Caption]:
        """End the stream, so that the speech in hand gets its final, and reset."""
        self._heard_samples += len(rest := self._blocks.remainder)
        captions = self._finish([*self._segmenter.feed(rest), *self._segmenter.flush()])
        self.reset()
        return captions

    def _finish(self, utterances: Iterable[Utterance]) -> list[Caption]:
        captions = []
        for utterance in utterances:
            with self._pace.working():
                words = self._finals.finish(utterance)
            captions += [self._caption(words, final=True)] if words else self._show([])
            self._draft, self._shown = Draft(), ""
        return captions

    def _work_ahead(self, utterance: Utterance) -> list[Caption]:
        """In a pause, prepare the final in case the pause is the end. In speech, add to the partial."""
        if ending := self._segmenter.ending:
            self._draft.replace(self._finals.prepare(ending))
        elif self._partials and self._heard_samples >= self._partial_due_at:
            self._partial_due_at = self._heard_samples + _PARTIAL_EVERY_SAMPLES
            tail = self._draft.unsettled(utterance)
            heard = glance(self._models, self._options, self._finals.language, tail, cheaply=not self._pace.is_easy)
            self._draft.extend(heard, tail)
        else:
            return []
        return self._show(self._draft.words) if self._partials else []

    def _show(self, words: list[Word]) -> list[Caption]:
        caption, shown = self._caption(words, final=False), self._shown
        self._shown = caption.text
        return [] if caption.text == shown else [caption]

    def _caption(self, words: list[Word], *, final: bool) -> Caption:
        now_s = round(self._heard_samples / SAMPLE_RATE, 2)
        start_s, end_s = (words[0].start, words[-1].end) if words else (now_s, now_s)
        return Caption(join_words(words), final, min(start_s, now_s), min(end_s, now_s), now_s)
