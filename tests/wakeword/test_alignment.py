import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wakeword.phonetics.phonemes import BLANK, CLASSES
from wakeword.stages.alignment import locate

phrases = st.lists(st.integers(1, len(CLASSES) - 1), min_size=4, max_size=12, unique=True)


def spikes(phonemes, start, gap):
    path = np.full(80, BLANK)
    path[start : start + gap * len(phonemes) : gap] = phonemes
    return np.where(np.eye(len(CLASSES))[path], 0, -20).astype(np.float32)


@given(phrases, st.integers(0, 30), st.integers(1, 4))
def test_a_phrase_is_found_where_it_lies_and_fits_worse_with_a_phoneme_missing(phonemes, start, gap):
    fit = locate(spikes(phonemes, start, gap), 0.04, phonemes, 80)
    assert (fit.first, fit.last) == (start, start + gap * (len(phonemes) - 1))
    assert fit.nats > -1.5
    assert locate(spikes([*phonemes[:2], BLANK, *phonemes[3:]], start, gap), 0.04, phonemes, 80).nats < fit.nats - 3
