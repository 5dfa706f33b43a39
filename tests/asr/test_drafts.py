"""Drafts and batches change the work, not the words. Only float32 can show it exactly."""

import numpy as np
import pytest

import asr
from asr.ctc.path import BestPath
from asr.models.architecture import Precision
from asr.recognizer.batches import draft_together
from asr.recognizer.drafts import HeadDraft
from asr.recognizer.languages import Models
from asr.recognizer.sinks import load_model
from asr.runtime import Device, Hardware
from asr.search import GREEDY, Search, force
from tests.support import sentences, silence, wer


@pytest.fixture(scope="module")
def exact():
    model = load_model("tiny.en", Hardware(), Precision.FLOAT32)
    windows = [model.encode(clip) for clip in sentences(4)[0]]
    return model, windows, [GREEDY.run(model.decoder(each, model.tokens.prompt()))[0] for each in windows]


def counting_passes(model, monkeypatch):
    passes, decode = [], model.graphs.decode
    monkeypatch.setattr(model.graphs, "decode", lambda *given, **named: passes.append(1) or decode(*given, **named))
    return passes


def test_the_heads_drafts_save_half_the_passes_and_change_nothing(exact, monkeypatch):
    model, windows, plain = exact
    passes = counting_passes(model, monkeypatch)
    for window, wanted in zip(windows, plain, strict=True):
        draft = HeadDraft(model.tokens, BestPath.through(window.letters))
        (found,) = GREEDY.run(model.decoder(window, model.tokens.prompt(), draft))
        assert found.tokens == wanted.tokens
        assert found.log_probs == pytest.approx(wanted.log_probs, abs=1e-3)
    assert len(passes) < sum(len(each.log_probs) for each in plain) / 2


def test_a_wrong_draft_does_no_harm(exact):
    model, windows, plain = exact
    decoder = model.decoder(
        windows[0], model.tokens.prompt(), lambda written: [*plain[0].tokens[len(written) :][:1], 9]
    )
    assert GREEDY.run(decoder)[0].tokens == plain[0].tokens


def test_a_beam_that_shares_one_cache_scores_each_hypothesis_as_if_alone(exact):
    model, windows, _ = exact
    decoder = model.decoder(windows[0], model.tokens.prompt())
    for each in Search(3).run(decoder):
        assert force(decoder, each.tokens).log_probs == pytest.approx(each.log_probs, abs=1e-3)


def test_a_batch_writes_what_its_windows_do_alone(exact, monkeypatch):
    model, windows, plain = exact
    passes = counting_passes(model, monkeypatch)
    drafts = draft_together(model, windows, model.tokens.prompt())
    assert [draft.tokens for draft in drafts] == [each.tokens for each in plain]
    assert len(passes) == max(len(each.log_probs) for each in plain)


def test_the_gpus_path_reads_real_speech_on_the_cpu():
    clips, texts = sentences(2)
    recognizer = asr.Recognizer(Models("tiny.en", Hardware(device=Device.CPU), Precision.FLOAT16))
    readings = list(recognizer.readings([np.concatenate([clips[0], silence(2), clips[1]])]))
    assert len(readings) > 1
    assert all(
        reading.draft and not isinstance(*reading.window.encoded.memory.popitem()[1:], np.ndarray)
        for reading in readings
    )
    assert wer([" ".join(texts)], ["".join(word.word for reading in readings for word in reading.words)]) < 0.2
