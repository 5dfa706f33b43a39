"""What newcomers type, and what they keep in their folders."""

import shutil

import pytest

from asr.audio.pcm import write_wav
from tests.support import EXAMPLE, hiss, refusal, run
from wakeword.phonetics.phrase import Phrase


@pytest.mark.parametrize(
    ("typed", "said"),
    [("HAL 9000", "hal nine thousand"), ("agent 47", "agent forty seven"), ("007", "zero zero seven")],
)
def test_numbers_are_read_as_people_say_them(typed, said):
    assert Phrase.parse(typed) == Phrase.parse(said)


def test_a_word_given_as_the_model_is_not_ignored():
    assert "--word takes" in refusal("wakeword", "listen", "--word", "alexa", "--model", "a.onnx", "--input", EXAMPLE)


def test_one_bad_recording_does_not_cost_an_evaluation_its_results(tmp_path):
    for name in ("yes", "no"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "bad.wav").write_text("not audio")
    shutil.copy(EXAMPLE, tmp_path / "yes")
    write_wav(tmp_path / "no" / "hiss.wav", hiss(6))
    folders = "--positives", tmp_path / "yes", "--negatives", tmp_path / "no"
    done = run("wakeword", "evaluate", "--word", "alexa", *folders, check=False)
    assert done.stdout.startswith("alexa: 1 positives, 0.1 min of negatives")
    assert (done.returncode, done.stderr.count("bad.wav")) == (1, 2)
