"""Evaluating the recognizer on labelled recordings."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from asr.audio.files import AudioFile
from asr.corpora import Recording
from asr.evaluation.cases import AttentionMap, Case, Verdict
from asr.evaluation.spelling import Spelling
from asr.metrics import normalise, plain
from asr.recognizer.options import Options
from asr.recognizer.reading import Reading
from asr.recognizer.recognizer import Recognizer, to_passage
from asr.recognizer.timing import POSITION_S
from asr.recognizer.tokens import ENGLISH, Task
from asr.search import Search, force
from asr.transcript import Transcript

_SPELLING_BEAM_SIZE = 4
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
    written = [plain("".join(word.word for word in reading.words)) for reading in readings]
    scores = []
    for reading, chosen, wanted in zip(readings, written, _share_out(reference, written, language), strict=True):
        if chosen != wanted:
            search = reading.options.search
            spelling = Spelling(reading.decoder, reading.model.tokens, wanted)
            spelt = Search(_SPELLING_BEAM_SIZE, search.alpha).run(spelling)
            if not spelt or not spelt[0].finished:
                return Verdict(None, search.score(reading.best))
            scores.append([search.score(force(reading.decoder, each.tokens)) for each in (spelt[0], reading.best)])
    return Verdict(*np.sum(scores, axis=0).tolist()) if scores else Verdict(None, None)


def _share_out(reference: str, written: Sequence[str], language: str) -> list[str]:
    """Each reading's part of the reference. Where the model wrote "20" for "twenty", its way is kept."""
    wanted = plain(reference).split()
    words = [(word, index) for index, text in enumerate(written) for word in text.split()]
    if not words:
        return [""] * len(written)
    shares: list[list[str]] = [[] for _ in written]
    matcher = SequenceMatcher(None, wanted, [word for word, _ in words], autojunk=False)
    for _, wanted_start, wanted_end, start, end in matcher.get_opcodes():
        run, theirs = wanted[wanted_start:wanted_end], [word for word, _ in words[start:end]]
        if normalise(" ".join(run), language) == normalise(" ".join(theirs), language):
            run = theirs
        for offset, word in enumerate(run):
            shares[words[max(min(start + offset, end - 1), 0)][1]].append(word)
    return [" ".join(share) for share in shares]


def _attention(reading: Reading) -> AttentionMap:
    weights, words = reading.attention()
    middles = (np.arange(_TIME_LABELS) + 0.5) / _TIME_LABELS * weights.shape[1] * POSITION_S
    return AttentionMap(weights, words, [f"{reading.utterance.start_s + time:.1f} s" for time in middles])
