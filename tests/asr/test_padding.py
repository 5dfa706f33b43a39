import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.audio.pcm import to_samples
from asr.models.architecture import POSITION_SAMPLES, POSITIONS, Precision
from asr.recognizer import sinks
from asr.recognizer.merging import Merge
from asr.recognizer.padding import Padding
from asr.runtime import Hardware
from asr.search import GREEDY
from tests.support import sentences, wer


@given(st.integers(1, to_samples(30)), st.sets(st.integers(0, POSITIONS - 1), max_size=60))
def test_the_kept_positions_stand_for_the_whole_window(length, chosen):
    clip = Padding(tuple(chosen)).lay_out(np.ones(length, np.float32))
    assert np.exp(clip.bias).sum() == pytest.approx(POSITIONS, abs=0.01)
    assert chosen | set(range(length // POSITION_SAMPLES)) <= set(clip.positions[clip.bias == 0])
    lean = Padding(tuple(chosen), lean=True).lay_out(np.ones(length, np.float32))
    assert np.exp(lean.bias).sum() == pytest.approx(POSITIONS, abs=0.01)
    assert clip.sources.max() < clip.samples.shape[1] // POSITION_SAMPLES


def test_sparse_padding_gives_full_paddings_words():
    model = sinks.load_model("base.en", Hardware(), Precision.FLOAT32)
    clips = [*sentences(10)[0], *sentences(4, "commands-120")[0]]

    def texts(padding):
        decoders = (model.decoder(model.encode(clip, padding), model.tokens.prompt()) for clip in clips)
        return [model.tokens.decode(GREEDY.run(decoder)[0].tokens) for decoder in decoders]

    assert len(model.padding.lay_out(clips[-1]).positions) < 90
    assert wer(texts(Padding()), texts(model.padding)) < 0.01


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 2**32 - 1))
def test_merging_joins_only_pairs_and_keeps_their_weight(pairs, count, seed):
    states = np.random.default_rng(seed).normal(size=(1, 90, 4)).astype(np.float32)
    merge = Merge.of(states, np.zeros(90, np.float32), pairs, count)
    weights = np.exp(merge.bias)
    assert len(weights) == 90 - min(pairs, count)
    assert np.bincount(merge.owners) == pytest.approx(weights)
    assert (np.flatnonzero(np.diff(merge.owners) == 0) % 2 == 0).all()
    assert weights @ merge.states[0] == pytest.approx(states[0].sum(axis=0), abs=1e-3)


def test_merging_drops_a_third_of_the_positions_and_barely_moves_the_decoder():
    model = sinks.load_model("base.en", Hardware())
    divergences, kept = [], []
    for clip, text in zip(*sentences(6), strict=True):
        windows = model.encode(clip, replace(model.padding, merged=0)), model.encode(clip)
        wanted, got = (
            model.predict(each, model.tokens.prompt(), model.tokens.encode(text.lower())) for each in windows
        )
        divergences.extend((np.exp(wanted) * (wanted - got)).sum(axis=1))
        kept.append([each.encoded.bias.size for each in windows])
    assert np.mean(divergences) < 0.03
    assert np.divide(*np.sum(kept, axis=0)) > 1.45


def test_measuring_finds_the_shipped_sinks():
    model = sinks.load_model("tiny.en", Hardware())
    shipped = json.loads(sinks.KNOWN_SINKS.read_bytes())[model.digest]["sinks"]
    assert len(set(sinks.measure_padding(model).sinks) ^ set(shipped)) <= 4 < len(shipped)


def test_padding_that_fails_the_check_is_not_used(monkeypatch):
    lay_out = Padding.lay_out

    def cut_off(padding, samples):
        clip = lay_out(padding, samples)
        if padding.sinks is not None:
            clip.bias[clip.positions > len(samples) // POSITION_SAMPLES] = -30
        return clip

    monkeypatch.setattr(Padding, "lay_out", cut_off)
    assert sinks.measure_padding(sinks.load_model("tiny.en", Hardware())) == Padding(None)
