import io
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr import AuricleError
from asr.audio.files import AudioFile, find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, Reblocker, as_samples, to_int16
from tests.support import EXAMPLE, EXAMPLE_TEXT, save, shared, words


def test_every_shared_format_is_read_to_its_stated_length():
    paths = [path for path in shared("formats").glob("*/*") if path.name != "test1_empty.wav"]
    assert len(paths) > 70
    for path in paths:
        with AudioFile(path) as file:
            samples = np.concatenate(list(file))
            assert len(samples) / SAMPLE_RATE == pytest.approx(file.duration_s, abs=0.1), path
        assert np.abs(samples).max() < 1.5, path


def test_one_recording_in_many_sample_formats_gives_one_signal():
    reference = read_audio(shared("formats/mcgill-goaudio/M1F1-float64-AFsp.wav"))
    for path in shared("formats/mcgill-goaudio").glob("M1F1-*"):
        assert np.corrcoef(read_audio(path), reference)[0, 1] > 0.99, path


def test_a_big_endian_wav_is_sound_and_not_noise():
    samples = read_audio(shared("formats/wavefile/RIFX-16bit-mono.wav"))
    assert np.corrcoef(samples[1:], samples[:-1])[0, 1] > 0.9


def test_a_wav_with_no_samples_is_refused():
    with pytest.raises(AuricleError, match="holds no audio"):
        read_audio(shared("formats/pydub/test1_empty.wav"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("8k.wav", {"rate": 8000}),
        ("96k.flac", {"rate": 96_000, "codec": "flac"}),
        ("right-only.wav", {"gains": (0, 1)}),
        ("opposite-phase.wav", {"gains": (1, -1), "rate": 44_100}),
        ("centre-of-six.flac", {"gains": (0, 0, 1, 0, 0, 0), "codec": "flac"}),
        ("film.mp4", {"codec": "aac", "rate": 48_000, "video": True}),
        ("really-mp3.wav", {"codec": "libmp3lame", "container": "mp3"}),
        ("録音 ü.ogg", {"codec": "libopus", "rate": 48_000}),
    ],
)
def test_the_form_of_a_file_does_not_change_its_words(recognizer, example, tmp_path, name, options):
    assert words(recognizer.transcribe(save(tmp_path / name, example, **options)).text) == EXAMPLE_TEXT


def test_a_late_start_and_a_gap_keep_the_containers_times(recognizer, example, tmp_path):
    path = save(tmp_path / "gaps.mkv", [(5, example), (30, example)], video=True)
    first, second = recognizer.transcribe(path).passages
    assert (first.start, second.start) == pytest.approx((5.15, 30.15), abs=0.2)
    assert words(first.text) == words(second.text) == EXAMPLE_TEXT


def test_the_rate_may_change_mid_file(recognizer, example, tmp_path):
    parts = [save(tmp_path / f"{rate}.aac", example, rate=rate, codec="aac") for rate in (44_100, 16_000)]
    joined = io.BytesIO(b"".join(path.read_bytes() for path in parts))
    assert words(recognizer.transcribe(joined).text) == f"{EXAMPLE_TEXT} {EXAMPLE_TEXT}"


def test_one_bad_mp3_frame_costs_no_words(recognizer, example, tmp_path):
    data = bytearray(save(tmp_path / "a.mp3", example, codec="libmp3lame").read_bytes())
    pause = len(data) // 2
    data[pause : pause + 150] = b"\xaa" * 150
    assert words(recognizer.transcribe(io.BytesIO(data)).text) == EXAMPLE_TEXT


@pytest.mark.parametrize("stated", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_whose_header_gives_no_length_is_read_whole(example, stated):
    data = bytearray(EXAMPLE.read_bytes())
    data[4:8] = data[40:44] = struct.pack("<I", stated)
    np.testing.assert_array_equal(read_audio(io.BytesIO(data)), example)


@pytest.mark.slow
def test_a_wav_over_4_gib_is_read_past_its_wrapped_header(tmp_path):
    size = (1 << 32) + 800_000
    form = struct.pack("<IHHIIHH", 16, 3, 1, SAMPLE_RATE, 8 * SAMPLE_RATE, 8, 64)
    wrapped = struct.pack("<I", size % (1 << 32))
    with (tmp_path / "big.wav").open("wb") as file:
        file.write(b"RIFF" + wrapped + b"WAVEfmt " + form + b"data" + wrapped)
        file.truncate(44 + size)
    with AudioFile(tmp_path / "big.wav") as audio:
        assert sum(map(len, audio)) == size // 8


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp3", "libmp3lame"), ("a.webm", "libopus")],
)
def test_a_cut_off_file_gives_what_it_has_and_says_where_it_broke(example, tmp_path, name, codec):
    data = save(tmp_path / name, example, codec=codec).read_bytes()
    blocks = []
    with (
        pytest.raises(AuricleError, match=r"breaks off at [2-4]\.\d s of 6\.[89] s"),
        AudioFile(io.BytesIO(data[: len(data) // 2])) as file,
    ):
        blocks.extend(file)
    assert sum(map(len, blocks)) > 2 * SAMPLE_RATE


def test_an_ogg_file_that_stops_within_a_page_is_cut_off(example, tmp_path):
    data = save(tmp_path / "a.ogg", example, codec="libopus").read_bytes()
    with pytest.raises(AuricleError, match=r"breaks off at [2-4]\.\d s$"):
        read_audio(io.BytesIO(data[: len(data) // 2]))


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.mp3", "libmp3lame")])
def test_seconds_lost_from_the_middle_are_reported(example, tmp_path, name, codec):
    data = bytearray(save(tmp_path / name, example, codec=codec).read_bytes())
    third = len(data) // 3
    data[third : 2 * third] = bytes(third)
    with pytest.raises(AuricleError, match=r"damaged|breaks off"):
        read_audio(io.BytesIO(data))


def test_floats_on_the_integer_scale_are_refused(example):
    with pytest.raises(AuricleError, match="divide it by 32768"):
        as_samples(example * 32768)


def test_nan_samples_are_refused(example, tmp_path):
    path = save(tmp_path / "nan.wav", example, codec="pcm_f32le")
    path.write_bytes(path.read_bytes()[:-4] + struct.pack("<f", np.nan))
    with pytest.raises(AuricleError, match=r"nan\.wav: .*NaN"):
        read_audio(path)


def test_a_video_without_sound_is_refused(tmp_path):
    with pytest.raises(AuricleError, match="no audio track"):
        read_audio(save(tmp_path / "mute.mp4", None, video=True))


def test_a_track_that_is_declared_but_never_comes_is_refused(example, tmp_path):
    packets = np.fromfile(save(tmp_path / "a.ts", example, codec="aac"), np.uint8).reshape(-1, 188)
    is_audio = (packets[:, 1] & 31 == 1) & (packets[:, 2] == 0)
    with pytest.raises(AuricleError, match="track is empty"):
        read_audio(io.BytesIO(packets[~is_audio].tobytes()))


def test_a_stream_that_begins_mid_broadcast_does_no_harm(example, tmp_path):
    ours = save(tmp_path / "ours.ts", np.tile(example, 15), codec="aac").read_bytes()
    with av.open(other := io.BytesIO(), "w", "mpegts", container_options={"mpegts_start_pid": "300"}) as file:
        picture = file.add_stream("mpeg2video", 25, width=32, height=32)
        file.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode(None)])
    middle = len(ours) // 376 * 188
    heard = read_audio(io.BytesIO(ours[:middle] + other.getvalue() + ours[middle:]))
    assert len(heard) == pytest.approx(15 * len(example), abs=SAMPLE_RATE / 4)


def test_a_tag_that_is_not_utf_8_is_no_obstacle(example):
    data, tag = EXAMPLE.read_bytes(), b"INFOINAM\x06\0\0\0caf\xe9\0\0"
    tagged = data[:36] + b"LIST" + struct.pack("<I", len(tag)) + tag + data[36:]
    np.testing.assert_array_equal(read_audio(io.BytesIO(tagged)), example)


def test_64_bit_integers_are_read(example, tmp_path):
    np.testing.assert_allclose(read_audio(save(tmp_path / "a.wav", example, codec="pcm_s64le")), example, atol=1e-6)


class Recorder(io.RawIOBase):
    """A pipe that gives the example a little at a time, and at whose `stop`th byte Ctrl+C is pressed."""

    def __init__(self, stop):
        self.data, self._stop = io.BytesIO(EXAMPLE.read_bytes()), stop

    def readable(self):
        return True

    def readinto(self, buffer):
        if self.data.tell() == self._stop:
            self._stop = None
            raise KeyboardInterrupt
        return self.data.readinto(memoryview(buffer)[:500])


def test_a_wav_in_a_pipe_is_passed_on_as_it_arrives():
    recorder, given, lags_s = Recorder(None), 0, []
    with AudioFile(io.BufferedReader(recorder)) as blocks:
        for block in blocks:
            given += len(block)
            lags_s.append((recorder.data.tell() / 2 - given) / SAMPLE_RATE)
    assert lags_s[0] < 2.2
    assert max(lags_s[len(lags_s) // 3 :]) < 0.1


@pytest.mark.parametrize("stop", [1000, 150_000])
def test_ctrl_c_is_heard_while_ffmpeg_waits_on_a_pipe(stop):
    with pytest.raises(KeyboardInterrupt):
        read_audio(io.BufferedReader(recorder := Recorder(stop)))
    assert recorder.data.tell() == stop


def test_a_folder_gives_its_videos_too_and_nothing_hidden(tmp_path):
    for name in ("a.WAV", "tv/b.mkv", "tv/._b.mkv", ".Trash/c.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_audio(tmp_path) == [tmp_path / "a.WAV", tmp_path / "tv/b.mkv"]


def test_a_playlist_opens_no_other_file(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "other.wav", example)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(AuricleError, match="not an audio or video file"):
        read_audio("list.wav")


def test_a_raw_file_is_bare_pcm(example, tmp_path):
    (tmp_path / "a.RAW").write_bytes(to_int16(example).tobytes())
    np.testing.assert_array_equal(read_audio(tmp_path / "a.RAW"), example)


@pytest.mark.parametrize("audio", [np.zeros((100, 2), np.float32), np.zeros(100, np.int64)])
def test_arrays_whose_meaning_is_unclear_are_refused(audio):
    with pytest.raises(AuricleError, match="one-dimensional int16 or float"):
        as_samples(audio)


@given(st.lists(st.integers(0, 50), max_size=20), st.integers(1, 30))
def test_reblocking_keeps_every_sample_in_order(lengths, size):
    samples, blocks = np.arange(1, sum(lengths) + 1, dtype=np.float32), Reblocker(size)
    out = [
        *(blocks.feed(chunk) for chunk in np.split(samples, np.cumsum(lengths, dtype=int))),
        blocks.flush(),
    ]
    np.testing.assert_array_equal(np.concatenate(out).ravel(), np.pad(samples, (0, -len(samples) % size)))
