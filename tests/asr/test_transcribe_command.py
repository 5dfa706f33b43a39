import json
import re
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

from tests.support import EXAMPLE, EXAMPLE_TEXT, refusal, run, save, sentences, silence, words


def test_text_goes_to_stdout_and_nothing_else_does(recognizer):
    done = run("asr", "transcribe", EXAMPLE)
    assert (words(done.stdout), done.stderr) == (EXAMPLE_TEXT, "")


def test_a_pipe_as_json_with_word_times_and_an_n_best_list():
    options = "--output-format", "JSON", "--word-timestamps", "--beam-size", 3, "--alpha", 1
    written = json.loads(run("asr", "transcribe", "-", *options, stdin=EXAMPLE.read_bytes()).stdout)
    assert words(written["text"]) == EXAMPLE_TEXT
    (alexa,) = (word for segment in written["segments"] for word in segment["words"] if "Alexa" in word["word"])
    assert 3.4 < alexa["start"] < alexa["end"] < 4.6
    assert len(written["n_best"][0]["alternatives"]) == 3


@pytest.mark.parametrize(
    ("contents", "message"),
    [(None, "No such file"), (b"", "not an audio"), (b"Dear Sir,\n" * 99, "not an audio")],
)
def test_a_missing_or_non_audio_file_gives_one_line(tmp_path, contents, message):
    if contents is not None:
        (tmp_path / "a.wav").write_bytes(contents)
    assert f"a.wav: {'it is ' if contents is not None else ''}{message}" in refusal(
        "asr", "transcribe", tmp_path / "a.wav"
    )


def test_a_bad_file_does_not_stop_the_others_and_nothing_is_overwritten(example, tmp_path):
    (tmp_path / "other").mkdir()
    inputs = [
        tmp_path / "missing.wav",
        shutil.copy(EXAMPLE, tmp_path / "talk.wav"),
        save(tmp_path / "talk.flac", example[:50_000], codec="flac"),
        save(tmp_path / "other" / "talk.wav", silence(1)),
        shutil.copy(EXAMPLE, tmp_path / "odd.txt"),
        shutil.copy(EXAMPLE, tmp_path / "last.wav"),
    ]
    done = run("asr", "transcribe", *inputs, "--output-dir", tmp_path, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 3)
    assert (tmp_path / "odd.txt").read_bytes() == EXAMPLE.read_bytes()
    assert words((tmp_path / "talk.wav.txt").read_text()) == words((tmp_path / "last.txt").read_text()) == EXAMPLE_TEXT
    assert words((tmp_path / "talk.flac.txt").read_text()).endswith("soon")


def test_a_cut_off_file_gives_its_words_so_far_as_whole_json(tmp_path):
    (tmp_path / "cut.wav").write_bytes(EXAMPLE.read_bytes()[:100_000])
    done = run("asr", "transcribe", tmp_path / "cut.wav", "--output-format", "json", check=False)
    assert done.returncode == 1
    assert "breaks off at 3.1 s" in done.stderr
    assert words(json.loads(done.stdout)["text"]).endswith("ready soon")


def test_the_output_is_utf_8_whatever_the_locale(tmp_path):
    path = save(tmp_path / "録音.wav", sentences(1, "commonvoice-zh-CN")[0][0])
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = run("asr", "transcribe", path, env=ascii_only).stdout
    run("asr", "transcribe", path, "--output-dir", tmp_path, env=ascii_only)
    assert len(re.findall("[一-鿿]", printed)) > 5
    assert printed == path.with_suffix(".txt").read_text("utf-8")


def test_an_unknown_model_gives_one_line():
    assert "huge: no such model" in refusal("asr", "transcribe", EXAMPLE, "--model", "huge")


def test_the_plot_shows_attention_moving_through_the_speech(tmp_path):
    assert words(run("asr", "transcribe", EXAMPLE, "--plot", tmp_path / "a.png").stdout) == EXAMPLE_TEXT
    picture = imread(tmp_path / "a.png")
    lower = picture[len(picture) // 2 :]
    rows, columns = np.nonzero((lower[..., 2] > lower[..., 0] + 0.3) & (lower[..., 0] < 0.3))
    assert np.corrcoef(rows, columns)[0, 1] > 0.9


def test_one_pass_writes_several_formats(tmp_path):
    options = "--output-format", "srt,json", "--output-format", "txt", "--max-line-width", 20
    run("asr", "transcribe", EXAMPLE, *options, "--output-dir", tmp_path, "--decoder", "joint", "--hotwords", "Alexa")
    as_json, srt, txt = (path.read_text() for path in sorted(tmp_path.iterdir()))
    lines = [line for cue in srt.strip().split("\n\n") for line in cue.splitlines()[2:]]
    assert words(txt) == words(json.loads(as_json)["text"]) == words(" ".join(lines)) == EXAMPLE_TEXT
    assert max(map(len, lines)) <= 20
    assert "give --output-dir" in refusal("asr", "transcribe", EXAMPLE, *options)


def test_a_sample_far_out_of_range_stops_neither_its_file_nor_the_next(example, tmp_path):
    clicked = example.copy()
    clicked[50_000] = 20
    save(tmp_path / "click.wav", clicked, codec="pcm_f32le")
    run("asr", "transcribe", tmp_path / "click.wav", EXAMPLE, "--output-dir", tmp_path / "out")
    assert all("timer" in (tmp_path / "out" / name).read_text() for name in ("click.txt", "kitchen.txt"))
