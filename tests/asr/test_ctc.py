from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.ctc.alignment import align
from asr.ctc.alphabet import LETTERS, WILDCARD, Letters, spoken_labels, to_letters
from asr.ctc.path import BestPath
from asr.ctc.prefixes import PrefixDecoder
from asr.search import Search
from tests.support import EXAMPLE_TEXT, sentences, silence, wer, words


def spelt(path):
    """Log-probabilities that are sure of one label at each position."""
    return np.where(np.array([*path])[:, None] == np.array([*LETTERS]), 0, -20).astype(np.float32)


def test_greedy_collapses_repeats_and_then_blanks():
    best = BestPath.through(spelt("-- hhe-l-lloo--"))
    assert (best.text, best.positions.tolist()) == (" hello", [2, 3, 5, 7, 9, 11])
    assert BestPath.through(spelt("---")).text == ""


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_prefix_search_sums_every_path(seed, positions):
    odds = np.random.default_rng(seed).dirichlet(np.ones(3), positions)
    exact = defaultdict(float)
    for path in product(range(3), repeat=positions):
        exact["".join("-ab"[label] for label, _ in groupby(path) if label)] += odds[range(positions), path].prod()
    letters = np.full((positions, len(LETTERS)), -np.inf)
    letters[:, [LETTERS.index(label) for label in "-ab"]] = np.log(odds)
    found = Search(40, alpha=0).run(PrefixDecoder(letters))
    assert Letters().decode(found[0].tokens) == max(exact, key=exact.get)
    for each in found:
        assert np.exp(each.log_prob) == pytest.approx(exact[Letters().decode(each.tokens)], abs=1e-5)


def test_written_text_becomes_what_is_spoken():
    assert spoken_labels(" Café-bar’s $20,") == [*to_letters("cafe bar's"), LETTERS.index(" "), WILDCARD]


def test_alignment_bears_numbers_and_misspellings():
    spans = align(spelt("-- -gone-- twenty--- -tymes--"), [" Gone", " 20", " times."])
    assert [(span.first, span.end) for span in spans] == [(4, 8), (11, 17), (22, 27)]
    assert spans[0].misfit == 0 < spans[2].misfit
    assert align(spelt(" a"), [" longer"]) is None


@pytest.mark.parametrize(("decoder", "beam_size", "most"), [("ctc", 1, 0.26), ("ctc", 4, 0.26), ("joint", 3, 0.09)])
def test_each_decoder_reads_real_speech(recognizer, decoder, beam_size, most):
    clips, texts = sentences(8)
    transcripts = [recognizer.transcribe(clip, asr.Options(decoder=decoder, beam_size=beam_size)) for clip in clips]
    assert wer(texts, [each.text for each in transcripts]) < most
    assert " ".join(each.text for each in transcripts).islower() == (decoder == "ctc")
    assert {len(passage.alternatives) for each in transcripts for passage in each.passages} == {beam_size}


def test_a_checkpoint_without_a_head_keeps_every_feature(example):
    headless = asr.load("base")
    transcript = headless.transcribe(example, asr.Options(decoder="joint"))
    assert words(transcript.text) == EXAMPLE_TEXT
    assert transcript.segments[0].start == pytest.approx(0.15, abs=0.15)
    (name,), _ = sentences(1)
    listed = asr.Options("en", hotwords="Fitzooth, Oaxaca, Nguyen, Siobhan, Kubernetes, Tchaikovsky, Dvořák")
    assert "Fitzooth" not in headless.transcribe(name, asr.Options("en")).text
    assert "Fitzooth" in headless.transcribe(name, listed).text
    with pytest.raises(asr.AuricleError, match="has a CTC head"):
        headless.transcribe(silence(1), asr.Options(decoder="ctc"))


def test_an_unknown_decoder_is_refused():
    with pytest.raises(asr.AuricleError, match="not 'viterbi'"):
        asr.Options(decoder="viterbi")
