"""Fit, on held-out real speech, what makes one sensitivity mean one rate of false alarms for every word.

`python -m training.recipes.scales --help`
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from scipy.optimize import minimize

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, Floats, at_peak, to_int16, to_samples
from asr.files import atomic
from asr.progress import track
from asr.terminal import run_script
from training.data.speech_set import CLIP_PEAK, SpeechSet
from training.data.streams import Streams
from training.data.utterances import align, read_utterances
from training.networks.weights import WAKE_WEIGHTS, load_weights
from training.networks.words import WakeNetworks
from training.words.trials import Material, Saying, Talk, at_its_end, candidates
from wakeword.phonetics.phrase import Phrase
from wakeword.words import shipped
from wakeword.words.evidence import DECADES, DEFAULT_ALARMS_PER_HOUR, DEFAULT_SENSITIVITY, Evidence, Scale

_TERMS = {
    shipped.ALONE: ("margin", "listener"),
    shipped.ENGLISH_VERIFIER: ("margin", "listener", "sounds", "text", "doubt"),
    shipped.MULTILINGUAL_VERIFIER: ("margin", "text", "doubt"),
}
# The curve is fitted where there are alarms enough to count, down to about the default.
_RATES_PER_HOUR = (0.15, 0.3, 0.6, 1.2, 2.4)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Findings:
    """Each trial's candidates."""

    said: list[list[Evidence]]
    mistaken: list[list[Evidence]]
    alarms: dict[Phrase, list[list[Evidence]]]  # for each phrase, the clips in which it stirred
    hours: float


def gather(verifier: str, sayings: Sequence[Saying], phrases: Sequence[Phrase], talk: Sequence[Talk]) -> Findings:
    scales = {name: Scale(dict.fromkeys(("bias", *terms), 0.0)) for name, terms in _TERMS.items()}
    card = partial(shipped.typed_card, verifier=verifier, scales=scales)
    said = [at_its_end(card(each.phrase), each) for each in track(sayings, "Trying phrases")]
    mistaken = [at_its_end(card(each.mistaken), each) for each in track(sayings, "Trying near misses")]
    alarms: dict[Phrase, list[list[Evidence]]] = {phrase: [] for phrase in phrases}
    heard = candidates([*map(card, phrases)], [each.audio for each in talk])
    for clip, found in zip(track(talk, "Listening for false alarms"), heard, strict=True):
        for phrase in phrases:
            if (its := [each.evidence for each in found if each.detection.word == phrase.text]) and not clip.says(
                phrase
            ):
                alarms[phrase].append(its)
    return Findings(said, mistaken, alarms, _hours(talk))


def fit_weights(findings: Findings, terms: Sequence[str]) -> dict[str, float]:
    """First which mix of the evidence best tells the phrases from the rest; then how alarms thin out along it."""
    names = ("bias", "length", *terms)
    wrong = [*findings.mistaken, *(clip for clips in findings.alarms.values() for clip in clips)]
    right_terms, wrong_terms = _table(findings.said, names), _table(wrong, names)

    def surprise(weights: Floats) -> float:
        missed, accepted = _best(right_terms, weights), _best(wrong_terms, weights)
        # Some phrases were misread, mislabelled or cut badly, and those must not steer the fit.
        return -np.log(0.02 + 0.98 / (1 + np.exp(-missed))).sum() + np.logaddexp(0, accepted).sum()

    bounds = [(None, None)] * 2 + [(0, None)] * len(terms)
    mix = minimize(surprise, np.full(len(names), 0.5), bounds=bounds).x

    peaks = [_best(_table(clips, names), mix) for clips in findings.alarms.values()]
    lengths = np.array([[Evidence(len(phrase.phonemes), 0, 0).terms()["length"]] for phrase in findings.alarms])
    pooled = np.sort(np.concatenate(peaks))[::-1]
    levels = pooled.take([round(rate * findings.hours * len(peaks)) for rate in _RATES_PER_HOUR], mode="clip")
    counts = np.array([(each[:, None] >= levels).sum(axis=0) for each in peaks])

    def poisson(line: Floats) -> float:
        log_expected = np.log(findings.hours) + line[0] - line[1] * levels - line[2] * lengths
        return ((np.exp(log_expected) - counts * log_expected) / _RATES_PER_HOUR).sum()

    height, steepness, by_length = minimize(poisson, [0, 0.5, 0]).x
    rarity = steepness * mix + np.r_[np.log(DEFAULT_ALARMS_PER_HOUR) - height, by_length, np.zeros(len(terms))]
    weights = rarity / np.log(10) / DECADES + np.r_[1 - DEFAULT_SENSITIVITY, np.zeros(len(names) - 1)]
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True) if weight}


def summary(findings: Findings, weights: dict[str, float]) -> str:
    def passed(trials: Sequence[Sequence[Evidence]]) -> int:
        return sum(any(Scale(weights).score(each) >= 1 - DEFAULT_SENSITIVITY for each in trial) for trial in trials)

    rates = [passed(clips) / findings.hours for clips in findings.alarms.values()]
    return (
        f"{passed(findings.said) / len(findings.said):.1%} of phrases found, "
        f"{passed(findings.mistaken) / len(findings.said):.1%} of near misses accepted, "
        f"{np.mean(rates):.2f} alarms an hour (the worst phrase {max(rates):.1f})"
    )


def _table(trials: Sequence[Sequence[Evidence]], names: Sequence[str]) -> Floats:
    """(trials that had a candidate, candidates, terms), a trial's first candidate filling up its row."""
    most = max(map(len, trials), default=0) or 1
    rows = [[*trial, *[trial[0]] * (most - len(trial))] for trial in trials if trial]
    return np.array([[each.terms()[name] for row in rows for each in row for name in names]]).reshape(
        -1, most, len(names)
    )


def _best(table: Floats, weights: Floats) -> Floats:
    return (table @ weights).max(axis=1)


def _hours(talk: Sequence[Talk]) -> float:
    return sum(len(each.audio) for each in talk) / SAMPLE_RATE / 3600


def main(
    speech: Annotated[Path, typer.Argument(help="A folder made by training.recipes.prepare_speech.")],
    noise: Annotated[Path, typer.Option(help="Noise and music that the networks never heard.")],
    other: Annotated[list[Path], typer.Option(help="More audio that says no phrase, such as other languages.")],
    out: Path = shipped.SCALES,
    sayings: int = 1000,
    phrases: int = 50,
) -> None:
    """Fit the scales that turn the stages' evidence into a score.

    Example: python -m training.recipes.scales data/speech --noise data/held-out-noise --other data/foreign
    """
    sounds = np.concatenate([at_peak(read_audio(path)[: to_samples(30)], CLIP_PEAK) for path in find_audio(noise)])
    speech_set = replace(SpeechSet.open(speech), noise=to_int16(sounds))
    streams, listener = (
        Streams(speech_set, torch.device("cpu"), rows=1),
        load_weights(WakeNetworks(), WAKE_WEIGHTS).listener,
    )
    held_out = [each for each in read_utterances(speech_set) if each.held_out]
    material = Material(streams, list(align(listener, streams.speech, held_out)))
    said, names = list(material.sayings(sayings)), material.names(phrases)
    talk = [*material.talk(), *(Talk(material.played(read_audio(p)), b"") for each in other for p in find_audio(each))]
    weights = {}
    english = gather(shipped.ENGLISH_VERIFIER, said, names, talk)
    multilingual = gather(shipped.MULTILINGUAL_VERIFIER, said[::4], names[::4], talk)  # It is far slower.
    for name, terms in _TERMS.items():
        findings = multilingual if name == shipped.MULTILINGUAL_VERIFIER else english
        weights[name] = fit_weights(findings, terms)
        log.info("%s: %s", name, summary(findings, weights[name]))
    with atomic(out) as path:
        path.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    run_script(main)
