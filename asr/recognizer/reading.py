"""One utterance as one model reads it. Each part is worked out only when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asr.audio.pcm import Floats
from asr.ctc.alignment import Span, align
from asr.ctc.alphabet import Letters
from asr.ctc.joint import JointDecoder
from asr.ctc.path import BestPath
from asr.ctc.prefixes import PrefixDecoder
from asr.recognizer.decoder import Draft, WindowDecoder
from asr.recognizer.drafts import HeadDraft
from asr.recognizer.hotwords import PROMPTED_NAMES, Favouring, likeliest
from asr.recognizer.model import Model, Window
from asr.recognizer.options import Decoding, Options
from asr.recognizer.timing import WordTokens, attended_words, group_words, speech_attention, spelt_words
from asr.recognizer.tokens import ENGLISH, Task
from asr.search import Decoder, Hypothesis, Vocabulary
from asr.segmenter.segmenter import Utterance
from asr.transcript import Word

_LETTERS = Letters()
# The head is much the weaker speller, but in a word or two the decoder has no context, and makes some up.
_HEAD_WEIGHT, _BRIEF_HEAD_WEIGHT = 0.12, 0.3
_BRIEF_S = 1.6


@dataclass(frozen=True)
class Reading:
    """One search over one utterance, with all that diagnostics need to repeat it."""

    utterance: Utterance
    model: Model
    language: str  # the one spoken
    options: Options
    window: Window
    draft: Draft | None = None  # a better guess at the text than the head's

    @property
    def written_language(self) -> str:
        return ENGLISH if self.options.task == Task.TRANSLATE else self.language

    @cached_property
    def heard(self) -> BestPath | None:
        """What the CTC head spells, if there is one and this is English."""
        return BestPath.through(self.window.letters) if self.model.has_head and self.language == ENGLISH else None

    @property
    def decoding(self) -> Decoding:
        if self.heard and self.options.decoder == Decoding.AUTO:
            return Decoding.JOINT if self._is_brief or self.model.head_weight else Decoding.ATTENTION
        return Decoding(self.options.decoder) if self.heard else Decoding.ATTENTION

    @property
    def vocabulary(self) -> Vocabulary:
        return _LETTERS if self.decoding == Decoding.CTC else self.model.tokens

    @cached_property
    def attention_decoder(self) -> WindowDecoder:
        tokens, options = self.model.tokens, self.options
        draft = self.draft or (HeadDraft(tokens, self.heard) if self.heard else None)
        prompt = tokens.prompt(self.language, Task(options.task), self._context())
        return self.model.decoder(self.window, prompt, draft if options.beam_size == 1 else None)

    @cached_property
    def decoder(self) -> Decoder:
        """What the search follows."""
        decoder = PrefixDecoder(self.window.letters) if self.decoding == Decoding.CTC else self.attention_decoder
        if self.decoding == Decoding.JOINT:
            weight = self.model.head_weight or (_BRIEF_HEAD_WEIGHT if self._is_brief else _HEAD_WEIGHT)
            return self._favouring(JointDecoder(decoder, self.vocabulary, self.window.letters, weight))
        return self._favouring(decoder)

    @cached_property
    def hypotheses(self) -> list[Hypothesis]:
        if self.heard and self.decoding == Decoding.CTC and self.options.beam_size == 1 and not self.options.hotwords:
            return [self.heard.hypothesis(len(self.window.letters))]
        return self.options.search.run(self.decoder)

    @property
    def best(self) -> Hypothesis:
        return self.hypotheses[0]

    @property
    def mean_log_prob(self) -> float:
        return self.best.log_prob / len(self.best.log_probs)

    @property
    def plain(self) -> "Reading":
        """The reading under the default decoder with no prompt to sway it, by which the audio itself is judged."""
        swayed = self.options.decoder != Options.decoder or self.options.prompt or self.options.hotwords
        return self._unswayed if swayed else self

    def without_idle_hotwords(self) -> "Reading":
        """A prompt sways every word a little, so where no listed name came of it, the clip is read without."""
        if not self._names:
            return self
        text = self.vocabulary.decode(self.best.tokens).casefold()
        if any(name.casefold() in text for name in self._names):
            return self
        return replace(self, options=replace(self.options, hotwords=()))

    @cached_property
    def spans(self) -> list[Span] | None:
        """Where the head hears each word."""
        return align(self.window.letters, [group.text for group in self._groups]) if self.heard else None

    @cached_property
    def words(self) -> list[Word]:
        if self.spans:
            return spelt_words(self._groups, self._kept, self.spans, self.utterance)
        return attended_words(self._groups, self._kept, self.utterance) if self._groups else []

    def attention(self) -> tuple[Floats, list[str]]:
        """Where each word was attending, (words, positions of 20 ms), and the words."""
        weights = speech_attention(self._kept, self.utterance)
        rows = [weights[group.first : group.last_spoken + 1].mean(axis=0) for group in self._groups]
        return np.stack(rows), [group.text.strip() for group in self._groups]

    @property
    def _is_brief(self) -> bool:
        return self.window.duration_s < _BRIEF_S

    @cached_property
    def _unswayed(self) -> "Reading":
        return replace(self, options=Options(self.options.language, self.options.task))

    @cached_property
    def _kept(self) -> Hypothesis:
        return self.best if self.best.finished else without_loop(self.best)

    @cached_property
    def _groups(self) -> list[WordTokens]:
        return list(group_words(self._kept.tokens, self.vocabulary, self.written_language))

    @cached_property
    def _names(self) -> Sequence[str]:
        """The hotwords that may be in this clip."""
        names = self.options.hotwords
        if len(names) <= PROMPTED_NAMES:
            return names
        return likeliest(names, self.heard.text if self.heard else self.model.tokens.decode(self.plain.best.tokens))

    def _context(self) -> str:
        """What the decoder is told came before the clip."""
        return " ".join(filter(None, [self.options.prompt.strip(), ", ".join(self._names)]))

    def _favouring(self, decoder: Decoder) -> Decoder:
        return Favouring(decoder, self.vocabulary, self._names) if self._names else decoder


def without_loop(looping: Hypothesis) -> Hypothesis:
    """Keep one turn of whatever the hypothesis ends up repeating."""
    tokens = np.array(looping.tokens)
    kept = len(tokens)
    for period in range(1, len(tokens) // 2):
        differences = np.flatnonzero(tokens[period:] != tokens[:-period])
        kept = min(kept, period + (int(differences[-1]) + 1 if len(differences) else 0))
    return Hypothesis(looping.tokens[:kept], looping.log_probs[: kept + 1], looping.attention[: kept + 1])
