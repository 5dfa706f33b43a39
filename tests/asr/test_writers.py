import json

from hypothesis import given
from hypothesis import strategies as st

from asr import Passage, Segment, Word
from asr.recognizer.cues import segments
from asr.writers import Format, Writer


def passage(text, start, end):
    return Passage("en", (Segment(start, end, text, (Word(f" {text}", start, end, 0.5),)),), ())


def render(output_format, *passages, **options):
    return "".join(Writer(output_format, **options).render(iter(passages)))


TWO = passage("Café.", 0.5, 1.9996), passage("Yes.", 3661.25, 3662)


def test_each_format():
    assert render(Format.TXT, *TWO) == "Café.\nYes.\n"
    assert render(Format.TSV, *TWO) == "start\tend\ttext\n500\t2000\tCafé.\n3661250\t3662000\tYes.\n"
    assert (
        render(Format.SRT, *TWO)
        == "1\n00:00:00,500 --> 00:00:02,000\nCafé.\n\n2\n01:01:01,250 --> 01:01:02,000\nYes.\n\n"
    )
    assert render(Format.VTT, TWO[1]) == "WEBVTT\n\n01:01:01.250 --> 01:01:02.000\nYes.\n\n"


def test_json_has_whispers_keys():
    written = json.loads(render(Format.JSON, *TWO, word_timestamps=True))
    assert (written["text"], written["language"]) == ("Café. Yes.", "en")
    word = {"word": " Yes.", "start": 3661.25, "end": 3662, "probability": 0.5}
    assert written["segments"][1] == {"id": 1, "start": 3661.25, "end": 3662, "text": "Yes.", "words": [word]}
    assert json.loads(render(Format.JSON)) == {"segments": [], "text": "", "language": None}


def test_text_stays_text():
    hostile = passage("=1+1 <b> --> {\\an8} &", 0, 1)
    assert "\t'=1+1" in render(Format.TSV, hostile)
    assert "&lt;b&gt; --&gt; {\\an8} &amp;" in render(Format.VTT, hostile)
    assert not set("<>{}") & set(render(Format.SRT, hostile).splitlines()[2])


def spoken(words):
    timed = [Word(word, 0.3 * at, 0.3 * at + 0.3, 0.5) for at, word in enumerate(words)]
    return Passage("en", tuple(segments(timed)), ())


def cue_lines(written):
    return [cue.splitlines()[2:] for cue in written.strip().split("\n\n")]


def test_a_long_subtitle_breaks_at_its_comma():
    said = spoken(
        f" {word}"
        for word in ["When", "the", "bread", "is", "ready,", "take", "it", "out", "of", "the", "big", "oven."]
    )
    assert cue_lines(render(Format.SRT, said)) == [["When the bread is ready,", "take it out of the big oven."]]
    assert render(Format.TXT, said).count("\n") == 1


def test_chinese_characters_count_double():
    assert cue_lines(render(Format.SRT, spoken("今天天气真的很好"), max_line_width=8)) == [["今天天气", "真的很好"]]


@given(st.lists(st.from_regex(r" [a-z]{1,14}[,.]?", fullmatch=True), min_size=1, max_size=60), st.integers(1, 90))
def test_subtitles_keep_every_word_in_two_short_lines(words, width):
    cues = cue_lines(render(Format.SRT, spoken(words), max_line_width=width))
    lines = [line for cue in cues for line in cue]
    assert " ".join(lines) == "".join(words).strip()
    assert max(map(len, cues)) <= 2
    assert all(len(line) <= width or " " not in line for line in lines)
