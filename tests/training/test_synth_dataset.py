from itertools import islice, pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asr.audio.files import read_audio
from asr.audio.pcm import STEP_S, to_samples, write_wav
from asr.errors import AuricleError
from asr.runtime import seed_graphs
from tests.support import ROOT, hiss, refusal, run, shared, silence, wer
from training.data.augment import Acoustics, Dice
from training.data.rooms import simulate_rooms
from training.data.wake_dataset import Event, Kind, WakeDataset, widened_labels
from training.synthesis import scripts
from training.synthesis.clips import SpokenClip, recorded_others, speak, trim
from training.synthesis.dataset import Synthesis, synthesise
from training.synthesis.scenes import SceneMixer
from training.synthesis.voices import Kokoro, Piper
from wakeword.phonetics.phrase import Phrase

SYNTH = ("python", "training/synth_dataset.py", "--word", "alexa")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_same_seed_gives_the_same_files_and_another_does_not(tmp_path):
    for name in "ab":
        run(*SYNTH, "--out", tmp_path / name, "--count", 3, "--seed", 1, "--voices", shared("voices"))
    synthesise("alexa", Synthesis(3, seed=0, voices=shared("voices")), tmp_path / "c")
    first, second, other = (contents(tmp_path / name) for name in "abc")
    assert first == second
    assert {path.suffix for path in first} == {".wav", ".json", ".png"}
    assert all(first[path] != other[path] for path in first)
    assert {e.kind for scene in WakeDataset.load(tmp_path / "a").scenes for e in scene.events} == set(Kind)


@pytest.mark.parametrize("voices", [lambda: Kokoro(shared("voices")), Piper], ids=["kokoro", "piper"])
def test_the_voices_say_the_phrase(recognizer, voices):
    seed_graphs(0)
    clips = speak(Kind.TRIGGER, iter([Phrase.parse("stop the music")] * 4), [voices()], 4, np.random.default_rng(0))
    assert wer(["stop the music"] * 4, [recognizer.transcribe(clip.samples).text for clip in clips]) < 0.4


def test_a_users_own_recordings_are_all_that_is_used(example, tmp_path):
    for name, audio in {
        "yes": example[to_samples(3.3) : to_samples(4.7)],
        "no": example[: to_samples(3)],
        "room": hiss(3),
    }.items():
        (tmp_path / name).mkdir()
        write_wav(tmp_path / name / f"{name}.WAV", audio)
    folders = (
        "--positives",
        tmp_path / "yes",
        "--negatives",
        tmp_path / "no",
        "--background",
        tmp_path / "room",
    )
    run(*SYNTH, "--out", tmp_path / "set", "--count", 4, *folders)
    dataset = WakeDataset.load(tmp_path / "set")
    events = [event for scene in dataset.scenes for event in scene.events]
    assert {(event.kind, event.voice) for event in events} == {
        (Kind.TRIGGER, "yes.WAV"),
        (Kind.OTHER, "no.WAV"),
    }
    assert all(0.55 < event.end_s - event.start_s < 0.87 for event in events if event.kind == Kind.TRIGGER)
    assert (
        len({round(float(np.abs(read_audio(tmp_path / "set" / scene.path)).max()), 3) for scene in dataset.scenes}) > 2
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_long_recording_does_not_crowd_out_a_saved_false_alarm(tmp_path, seed):
    for name, seconds in {"heard-alexa-20250101-120000-1": 1, "radio": 20, "television": 20}.items():
        write_wav(tmp_path / f"{name}.wav", hiss(seconds, 0.1))
    kinds = [clip.kind for clip in recorded_others(tmp_path, 10, np.random.default_rng(seed))]
    assert kinds == [Kind.SOUND_ALIKE, Kind.OTHER, Kind.OTHER]


def test_a_language_may_be_given_with_its_region():
    assert Synthesis(language="zh-CN").language == "zh"


@pytest.mark.parametrize("end_s", ["NaN", "Infinity", "0.001"])
def test_an_edited_manifest_may_hold_notes_but_not_impossible_times(tmp_path, end_s):
    stored = ROOT / "tests" / "stored" / "dataset-v1"
    text = (stored / "manifest.json").read_text().replace('"end_s"', '"remarks": "loud", "end_s"')
    (tmp_path / "manifest.json").write_text(text)
    assert WakeDataset.load(tmp_path) == WakeDataset.load(stored)
    (tmp_path / "manifest.json").write_text(text.replace('"end_s": 4.3', f'"end_s": {end_s}'))
    with pytest.raises(AuricleError, match="an event from"):
        WakeDataset.load(tmp_path)


def test_bad_requests_give_one_line_and_lose_nothing(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    assert "already exists" in refusal(*SYNTH, "--out", tmp_path)
    with pytest.raises(AuricleError, match="holds no audio"):
        synthesise("alexa", Synthesis(3, positives=tmp_path), tmp_path / "new")
    with pytest.raises(AuricleError, match="too short"):
        synthesise("hi", Synthesis(3), tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@given(st.integers(0, 10_000))
def test_clips_never_overlap_and_the_manifests_times_are_exact(seed):
    random = np.random.default_rng(seed)
    clips = [SpokenClip(kind, "", "", np.ones(random.integers(3000, 60_000), np.float32)) for kind in [*Kind] * 2]
    clean, events = SceneMixer(clips, None, random).lay_out()
    assert all(one.end_s <= following.start_s for one, following in pairwise(events))
    listed = np.zeros(len(clean), bool)
    for event in events:
        listed[to_samples(event.start_s) : to_samples(event.end_s)] = True
    np.testing.assert_array_equal(clean != 0, listed)


def test_rooms_and_microphones_do_not_move_a_sound():
    rooms = torch.from_numpy(simulate_rooms(8, np.random.default_rng(0)))
    clicks = torch.zeros(16, 16_000)
    clicks[:, 8000] = 1
    heard = Acoustics(torch.zeros(50_000), rooms, Dice(0, torch.device("cpu")))(clicks).abs()
    onsets = (heard > 0.25 * heard.amax(dim=1, keepdim=True)).int().argmax(dim=1)
    assert (onsets - 8000).abs().max() < to_samples(0.005)
    assert ((heard[:, 9000:] > 0).sum(dim=1) > 100).any()


def test_trimming_finds_a_word_between_a_click_and_hiss():
    audio = np.concatenate([hiss(0.02, 0.2), silence(0.98), hiss(0.6, 0.1), silence(1)]) + hiss(2.6)
    assert len(trim(audio)) == pytest.approx(to_samples(0.6), abs=to_samples(0.02))


def test_trimming_keeps_both_halves_of_a_phrase_with_a_pause():
    audio = np.concatenate([silence(1), hiss(0.3, 0.1), silence(0.7), hiss(0.6, 0.1), silence(1)])
    assert len(trim(audio)) == pytest.approx(to_samples(1.6), abs=to_samples(0.02))


def test_labels_are_on_for_320_ms_after_a_trigger_with_a_free_margin():
    events = [Event(Kind.TRIGGER, "", "", 1.4, 2.0), Event(Kind.SOUND_ALIKE, "", "", 3, 3.5)]
    labels, weights = widened_labels(events, 125)
    times_s = (np.arange(1, 126) * STEP_S).round(2)
    assert times_s[labels == 1].tolist() == [2.04, 2.08, 2.12, 2.16, 2.2, 2.24, 2.28, 2.32]
    assert times_s[weights == 0].tolist() == [1.84, 1.88, 1.92, 1.96, 2.0, 2.36, 2.4, 2.44, 2.48, 2.52, 2.56]


@pytest.mark.parametrize(
    ("text", "expected"), [("alexa", "alexis"), ("hey jarvis", "jarvis"), ("computer", "commuters")]
)
def test_negatives_come_close_to_the_phrase_but_never_say_it(text, expected):
    phrase, random = Phrase.parse(text), np.random.default_rng(0)
    said = [each for make in (scripts.sound_alikes, scripts.other_speech) for each in islice(make(phrase, random), 900)]
    assert expected in {each.text for each in said}
    assert not any(" ".join(phrase.phonemes) in " ".join(each.phonemes) for each in said)
