from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr import AuricleError
from asr.search import Search, Step, force

seeds, alphas = st.integers(0, 10_000), st.sampled_from([0, 0.7, 1])


class RandomDecoder:
    """Three tokens, whose odds are a fixed random function of the whole prefix."""

    end, max_tokens = 0, 5

    def __init__(self, seed):
        self.seed = seed

    def log_probs(self, prefix):
        return np.log(np.random.default_rng([self.seed, len(prefix), *prefix]).dirichlet([0.7, 1.5, 1.5]))

    def start(self):
        return self._step([()])

    def advance(self, parents, tokens):
        return self._step([(*self.prefixes[parent], token) for parent, token in zip(parents, tokens, strict=True)])

    def _step(self, prefixes):
        self.prefixes = prefixes
        return Step(np.array([*map(self.log_probs, prefixes)]), np.array([[sum(each)] for each in prefixes]))


@given(seeds, alphas)
def test_a_beam_of_one_is_greedy(seed, alpha):
    decoder, greedy = RandomDecoder(seed), ()
    while len(greedy) < decoder.max_tokens and (token := decoder.log_probs(greedy).argmax()) != decoder.end:
        greedy += (token,)
    assert [each.tokens for each in Search(1, alpha).run(decoder)] == [greedy]


@given(seeds, alphas)
def test_a_wide_beam_is_exhaustive_search(seed, alpha):
    decoder = RandomDecoder(seed)

    def objective(tokens):
        whole = (*tokens, decoder.end)
        return sum(decoder.log_probs(whole[:at])[token] for at, token in enumerate(whole)) / len(whole) ** alpha

    everything = [tokens for length in range(decoder.max_tokens) for tokens in product((1, 2), repeat=length)]
    found = [each for each in Search(100, alpha).run(decoder) if each.finished]
    assert [each.tokens for each in found] == sorted(everything, key=objective, reverse=True)
    assert Search(100, alpha).score(found[0]) == pytest.approx(objective(found[0].tokens))


@given(seeds, st.integers(1, 6))
def test_each_hypothesis_keeps_its_own_scores_and_attention(seed, width):
    decoder = RandomDecoder(seed)
    found = Search(width).run(decoder)
    assert len({(each.tokens, each.finished) for each in found}) == width
    for each in (each for each in found if each.finished):
        assert force(decoder, each.tokens).log_probs == each.log_probs
        assert [row[0] for row in each.attention] == [sum(each.tokens[:at]) for at in range(len(each.tokens) + 1)]


@pytest.mark.parametrize("settings", [(0, 0.7), (10**6, 0.7), (1, -1), (1, float("nan"))])
def test_senseless_settings_are_refused(settings):
    with pytest.raises(AuricleError, match="must be from"):
        Search(*settings)
