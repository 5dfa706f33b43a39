"""Input that is longer than its header can say, that is mostly silence, or that breaks off."""

import io
import os
import tracemalloc

import numpy as np
import pytest

from asr import AuricleError
from asr.audio.files import AudioFile, read_start
from asr.audio.pcm import SAMPLE_RATE
from tests.support import EXAMPLE, EXAMPLE_TEXT, hiss, run, wav_header, words

STATED_BYTES = 100_000
OUTGROWN = wav_header(STATED_BYTES) + EXAMPLE.read_bytes()[44:]


def test_a_wav_in_a_pipe_is_read_past_its_stated_length():
    assert words(run("asr", "transcribe", "-", stdin=OUTGROWN).stdout) == EXAMPLE_TEXT


def test_a_header_that_wrapped_round_at_4_gib_does_not_end_the_file(example, tmp_path):
    (path := tmp_path / "sparse.wav").write_bytes(OUTGROWN)
    os.truncate(path, len(wav_header(0)) + STATED_BYTES + (1 << 32))
    with AudioFile(path) as audio:
        np.testing.assert_array_equal(read_start(audio, len(example) / SAMPLE_RATE), example)


def test_a_long_silence_is_not_held(recognizer, example):
    blocks = [example, *[hiss(1)] * 300, example]
    tracemalloc.start()
    heard = [words("".join(word.word for word in reading.words)) for reading in recognizer.readings(blocks)]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert heard == [EXAMPLE_TEXT] * 2
    assert peak_bytes < sum(block.nbytes for block in blocks) / 2


def test_the_passages_before_a_break_come_before_the_error(recognizer):
    passages = recognizer.passages(io.BytesIO(EXAMPLE.read_bytes()[:100_000]))
    assert words(next(passages).text).endswith("ready soon")
    with pytest.raises(AuricleError, match=r"breaks off at 3\.1 s"):
        next(passages)
