"""Evaluating the recognizer on labelled recordings."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from asr.audio.files import AudioFile
from asr.corpora import Recording
from asr.evaluation.cases import AttentionMap, Case, Verdict
from asr.evaluation.spelling import Spelling
from asr.metrics import normalise, plain
from asr.recognizer.options import Decoding, Options
from asr.recognizer.reading import Reading
from asr.recognizer.recognizer import Recognizer, to_passage
from asr.recognizer.timing import POSITION_S
from asr.recognizer.tokens import ENGLISH, Task
from asr.search import Search, force
from asr.transcript import Transcript, join_words

_SPELLING_BEAM_SIZE = 4
_LONGEST_NUMBER_WORDS = 8
_SIGNS = "$£€%"
_TIME_LABELS = 6


def evaluate_speech(recognizer: Recognizer, recording: Recording, options: Options) -> Case:
    with AudioFile(recording.path) as audio:
        readings = list(recognizer.readings(audio, options))
    transcript, reference = Transcript(tuple(map(to_passage, readings))), recording.text or ""
    language = ENGLISH if options.task == Task.TRANSLATE else options.language or transcript.language or ENGLISH
    compared = normalise(reference, language), normalise(transcript.text, language)
    if compared[0] == compared[1]:
        return Case(recording.path.name, reference, transcript.text, compared)
    verdict = _judge(readings, reference, language)
    return Case(
        recording.path.name,
        reference,
        transcript.text,
        compared,
        verdict,
        recording.path,
        tuple(map(_attention, readings)),
    )


def _judge(readings: Sequence[Reading], reference: str, language: str) -> Verdict:
    """Score the wrong searches' outputs and their shares of the reference, both through the same calls."""
    written = [join_words(reading.words) for reading in readings]
    scores = []
    for reading, chosen, wanted in zip(readings, written, _share_out(reference, written, language), strict=True):
        if plain(chosen) != wanted:
            search = reading.options.search
            # A reference may be longer than the search would have let its own text grow.
            room = (
                reading.decoder.max_tokens
                if reading.decoding == Decoding.CTC
                else reading.attention_decoder.token_limit
            )
            spelling = Spelling(reading.decoder, reading.vocabulary, wanted, room)
            spelt = Search(_SPELLING_BEAM_SIZE, search.alpha).run(spelling)
            if not spelt or not spelt[0].finished:
                return Verdict(None, search.score(reading.best))
            scores.append([search.score(force(reading.decoder, each.tokens)) for each in (spelt[0], reading.best)])
    return Verdict(*np.sum(scores, axis=0).tolist()) if scores else Verdict(None, None)


def _share_out(reference: str, written: Sequence[str], language: str) -> list[str]:
    """Each reading's part of the reference."""
    wanted = plain(reference).split()
    words = [(word, index) for index, text in enumerate(written) for word in plain(text, keep=_SIGNS).split()]
    shares: list[list[str]] = [[] for _ in written]
    matcher = SequenceMatcher(None, wanted, [word for word, _ in words], autojunk=False)
    for kind, wanted_start, wanted_end, start, end in matcher.get_opcodes() if words else ():
        run = wanted[wanted_start:wanted_end]
        if kind == "replace":
            run = _in_the_models_way(run, [word for word, _ in words[start:end]], language)
        for offset, word in enumerate(run):
            shares[words[max(min(start + offset, end - 1), 0)][1]].append(word)
    return [plain(" ".join(share)) for share in shares]


def _in_the_models_way(wanted: list[str], written: list[str], language: str) -> list[str]:
    """The wanted words, but with the model's "$20" for "twenty dollars" wherever the two mean the same."""

    def runs(words: list[str]) -> Iterator[tuple[str, int, int]]:
        for length in range(min(len(words), _LONGEST_NUMBER_WORDS), 0, -1):
            for start in range(len(words) - length + 1):
                yield normalise(" ".join(words[start : start + length]), language), start, start + length

    theirs = {meaning: (start, end) for meaning, start, end in runs(written)}
    for meaning, start, end in runs(wanted):
        if meaning and meaning in theirs:
            their_start, their_end = theirs[meaning]
            before = _in_the_models_way(wanted[:start], written[:their_start], language)
            after = _in_the_models_way(wanted[end:], written[their_end:], language)
            return [*before, *written[their_start:their_end], *after]
    return wanted


def _attention(reading: Reading) -> AttentionMap:
    weights, words = reading.attention()
    middles = (np.arange(_TIME_LABELS) + 0.5) / _TIME_LABELS * weights.shape[1] * POSITION_S
    return AttentionMap(weights, words, [f"{reading.utterance.start_s + time:.1f} s" for time in middles])
