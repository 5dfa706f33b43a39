import pytest

from asr import AuricleError
from asr.corpora import read_corpus, read_manifest
from asr.tables import read_pairs
from tests.support import EXAMPLE

TEXTS = {"a.wav": 'Café, she said "no"', "b.wav": "two; three"}
CLEAN = 'path\ttext\na.wav\tCafé, she said "no"\nb.wav\ttwo; three\n'


@pytest.fixture
def folder(tmp_path):
    for name in TEXTS:
        (tmp_path / name).touch()
    return tmp_path


def texts(path):
    return {each.path.name: each.text for each in read_manifest(path)}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("two; three", '"two;\nthree"').encode(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        'path,text\na.wav,"Café,\r\nshe said ""no"""\nb.wav,two;  three\n'.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.removeprefix("path\ttext\n").encode(),
        f"My clips, 2026\n\n{CLEAN}\t\n\n".encode(),
        'Path\tText\t\na.wav\t"Café, she said ""no"""\t\nb.wav\ttwo; three\t\n'.encode(),
        'Speaker,Transcript,File Name\n1,"Café, she said ""no""",a.wav\n,,\n2,two; three,./b.wav'.encode(),
        'sep=;\nPATH;TEXT\na.wav;"Café, she said ""no"""\nb.wav;"two; three"\n'.encode(),
        b'{"audio_filepath": "a.wav", "text": "Caf\\u00e9, she said \\"no\\""}\n\n'
        b'{"text": "two; three", "path": "b.wav"}',
    ],
)
def test_a_manifest_as_people_save_it(folder, data):
    (folder / "manifest.csv").write_bytes(data)
    assert texts(folder / "manifest.csv") == texts(folder) == TEXTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,text\na.wav,one, two\n", "line 2: 3 cells, not 2"),
        ("a.wav,one, two\nb.wav,three\n", "line 1: 3 cells, not 2"),
        ('path,text\na.wav,"one\nb.wav,two\n', "line 3: unexpected end"),
        ("path\ttext\nc.wav\tone\n", "line 2: no audio file 'c.wav'"),
        ("who\twhat\twhen\n1\t2\t3\n", "no header names"),
        ("path,duration\na.wav,1.5\n", "line 1: no header names"),
        ("My clips\nclip\ttext\na.wav\tone\n", "line 2: no header names"),
        ("path\ttext\n", "no rows"),
        ("", "no rows"),
        ('{"path": "a.wav"}', "line 1: it needs the fields"),
    ],
)
def test_an_unclear_manifest_names_the_cause(folder, text, message):
    (folder / "m.tsv").write_text(text)
    with pytest.raises(AuricleError, match=message):
        read_manifest(folder / "m.tsv")


def test_a_librispeech_folder(tmp_path):
    (chapter := tmp_path / "19" / "198").mkdir(parents=True)
    (chapter / "19-198.trans.txt").write_text("19-198-0000 NORTHANGER ABBEY\n")
    (chapter / "19-198-0000.flac").touch()
    assert texts(tmp_path) == {"19-198-0000.flac": "NORTHANGER ABBEY"}
    assert read_corpus(tmp_path)[0].speaker == "19"


def test_a_kaldi_folder_with_namesakes_and_with_audio_that_was_moved_or_converted(tmp_path):
    for name in ("ann/1.wav", "bob/1.flac", "cyd/1.wav", "moved/2.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "wav.scp").write_text("a ann/1.wav\nb bob/1.wav\nc gone/2.wav\n")
    (tmp_path / "text").write_text("a first\nb second\nc third\n")
    assert [each.text for each in read_corpus(tmp_path)] == ["first", "second", None, "third"]


def test_a_common_voice_folder_with_a_stray_quotation_mark(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a.mp3", "b.mp3", "c.mp3"):
        (tmp_path / "clips" / name).touch()
    (tmp_path / "validated.tsv").write_text('client_id\tpath\tsentence\tage\nx\ta.mp3\t"Go on\t\ny\tb.mp3\tNo.\t\n')
    assert texts(tmp_path) == {"a.mp3": '"Go on', "b.mp3": "No."}
    assert [(each.speaker, each.text) for each in read_corpus(tmp_path)] == [
        ("x", '"Go on'),
        ("y", "No."),
        (None, None),
    ]


@pytest.mark.parametrize("head", ["", "source\ttarget\n", "My pairs\nWord\tPronunciation\n"])
def test_pairs_with_or_without_a_header(tmp_path, head):
    (tmp_path / "p.tsv").write_text(f"{head}May 1, 2020\t2020-05-01\n")
    assert read_pairs(tmp_path / "p.tsv") == [("May 1, 2020", "2020-05-01")]


@pytest.mark.parametrize("header", ["word,frequency", "path,text"])
def test_the_header_of_another_kind_of_table_is_not_read_as_a_pair(tmp_path, header):
    (tmp_path / "p.csv").write_text(f"{header}\nthe,1200\n")
    with pytest.raises(AuricleError, match='no header names the columns "source" and "target"'):
        read_pairs(tmp_path / "p.csv")


def test_a_recording_in_place_of_a_manifest_says_what_is_wanted():
    with pytest.raises(AuricleError, match="give a table of path and text"):
        read_manifest(EXAMPLE)
