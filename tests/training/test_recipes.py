import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from asr import AuricleError
from asr.audio.pcm import STEP_SAMPLES, Reblocker, to_samples, write_wav
from asr.runtime import Device
from asr.search import GREEDY
from asr.segmenter.voice import LOOK_AHEAD_STEPS, VoiceDetector
from asr.text.model import TextModel
from asr.text.symbols import Unit
from export.graphs import require_close
from tests.support import hiss, shared, words
from training.checkpoints import read_checkpoint
from training.data.phrases import Said, draw_trials
from training.data.speech_set import SpeechSet
from training.data.utterances import align, read_utterances
from training.loop import Schedule, fit
from training.networks.streaming import SEGMENTER, ConvGru
from training.networks.weights import SHIPPED, WAKE_WEIGHTS, load_weights
from training.networks.words import WakeNetworks, hearing
from training.recipes import ctc_head, listener, prepare_speech, scales, segmenter, seq2seq
from wakeword.phonetics.phonemes import to_classes
from wakeword.phonetics.phrase import Phrase
from wakeword.stages.alignment import LAG_STEPS
from wakeword.words import shipped
from wakeword.words.evidence import Evidence, Scale
from wakeword.words.listener import BLOCK_SAMPLES, CALL_SAMPLES, WARM_UP_SAMPLES, Listener

TEXT = "THE BREAD IS IN THE OVEN AND IT SHOULD BE READY SOON"


def train_text_model(folder, pairs, **options):
    (folder / "pairs.csv").write_text("".join(f"{source},{target}\n" for source, target in pairs))
    seq2seq.main(
        folder / "pairs.csv",
        folder / "model",
        width=64,
        dropout=0,
        batch_size=32,
        device=Device.CPU,
        **options,
    )
    return TextModel(folder / "model")


def test_attention_learns_to_reverse_a_string_by_looking_backwards(tmp_path):
    dice = random.Random(0)
    texts = ["".join(dice.choices("abcdef", k=dice.randint(3, 9))) for _ in range(3050)]
    model = train_text_model(tmp_path, [(text, text[::-1]) for text in texts[50:]], steps=500)
    assert sum(model.guess(text)[0].text == text[::-1] for text in texts[:50]) >= 47
    looks = np.argmax(GREEDY.run(model.decoder("abcdefab"))[0].attention[:8], axis=1)
    assert np.corrcoef(looks, range(8))[0, 1] < -0.9


def test_the_plain_encoder_decoder_trains_on_whole_words(tmp_path):
    pairs = [("good day", "bon jour"), ("good night", "bonne nuit"), ("night", "nuit")]
    model = train_text_model(tmp_path, pairs, steps=120, attention=False, source_unit=Unit.WORD, target_unit=Unit.WORD)
    assert [(source, model.guess(source)[0].text) for source, _ in pairs] == pairs


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    def train(name, stop_at=None):
        torch.manual_seed(0)
        network, calls = torch.nn.Linear(64, 64), []

        def loss(progress):
            calls.append(progress)
            if len(calls) == stop_at:
                raise KeyboardInterrupt
            return (network(torch.eye(64)) - 1).square().mean()

        fit(network, loss, Schedule(0.01, steps=40, reports=4), tmp_path / name, job={}, validate=str)
        return network.weight, len(calls)

    with pytest.raises(KeyboardInterrupt):
        train("broken.pt", stop_at=25)
    (resumed, steps), (unbroken, _) = train("broken.pt"), train("whole.pt")
    assert steps == 20
    torch.testing.assert_close(resumed, unbroken)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format_version": 1, "weights": Payload()}, tmp_path / "bad.pt")
    with pytest.raises(AuricleError, match="not an Auricle checkpoint"):
        read_checkpoint(tmp_path / "bad.pt")
    assert not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def speech_set(example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    for name in ("corpus", "noise"):
        (folder / name).mkdir()
    for speaker in range(30):
        write_wav(folder / "corpus" / f"{speaker}-1-1.wav", example[: to_samples(3.6)])
    (folder / "corpus" / "a.trans.txt").write_text("".join(f"{speaker}-1-1 {TEXT}\n" for speaker in range(1, 30)))
    write_wav(folder / "noise" / "hiss.wav", hiss(5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prepare_speech, "_ROOMS", 3)
        patch.setattr(prepare_speech, "_SYNTHETIC_NOISE_S", 20)
        prepare_speech.main([folder / "corpus"], [folder / "noise"], folder / "set")
    return folder / "set"


def test_a_clip_without_text_is_labelled_by_the_model(speech_set):
    (labelled,) = (clip for clip in SpeechSet.open(speech_set).clips if clip.model_labelled)
    assert words(labelled.text) == words(TEXT)


@pytest.mark.parametrize("recipe", [listener, segmenter, ctc_head], ids=lambda recipe: recipe.__name__)
def test_each_speech_recipe_lowers_its_loss(recipe, speech_set, tmp_path, monkeypatch):
    losses = []

    def fit_by_steps(network, batch_loss, schedule, *rest, **named):
        """The recipes run for a time, in which a machine takes any number of steps."""

        def noted(progress):
            losses.append(batch_loss(progress))
            return losses[-1]

        fit(network, noted, replace(schedule, steps=12, minutes=None, reports=1), *rest, **named)

    monkeypatch.setattr(recipe, "fit", fit_by_steps)
    monkeypatch.setattr(recipe, "_VALIDATION_ROWS", 2, raising=False)
    more = {
        listener: {"start_from": WAKE_WEIGHTS},
        segmenter: {"graph": tmp_path / "voice.onnx"},
        ctc_head: {"model": "tiny.en"},
    }
    out = tmp_path / "weights.safetensors"
    recipe.main(speech_set, out=out, checkpoint=tmp_path / "run.pt", rows=2, device=Device.CPU, **more[recipe])
    assert sum(losses[-4:]) < sum(losses[:4])
    assert all(weight.isfinite().all() for weight in load_file(out).values())


def test_a_finished_checkpoint_is_not_passed_off_as_trained_on_other_speech(speech_set, tmp_path, monkeypatch):
    jobs = []
    monkeypatch.setattr(segmenter, "fit", lambda *_, job, validate: jobs.append(job))
    monkeypatch.setattr(segmenter, "export_segmenter", lambda *_: None)
    monkeypatch.setattr(segmenter, "_VALIDATION_ROWS", 2)
    index = shutil.copytree(speech_set, tmp_path / "other") / "index.json"
    index.write_text(index.read_text().replace("BREAD", "CAKE"))
    for folder in (speech_set, speech_set, index.parent):
        segmenter.main(folder, tmp_path / "weights.safetensors", device=Device.CPU)
    assert jobs[0] == jobs[1] != jobs[2]


def test_a_piece_cut_by_alignment_says_its_words(speech_set, recognizer):
    packed = SpeechSet.open(speech_set)
    network, speech = load_weights(WakeNetworks(), WAKE_WEIGHTS).listener, torch.from_numpy(packed.speech)
    (utterance,) = align(network, speech, read_utterances(packed)[:1])
    piece = utterance.cut(8, 12)
    heard = recognizer.transcribe(np.asarray(packed.speech[piece.start : piece.start + piece.length])).text
    assert words(heard) == " ".join(piece.words) == "should be ready soon"


@given(st.integers(0, 10_000))
def test_a_trials_own_phrase_ends_where_its_label_begins(seed):
    dice = np.random.default_rng(seed)
    said = Said(dice.integers(1, 40, 90), np.tile([1, 0, 0], 30), np.arange(90, dtype=np.float32) * 2 + 50)
    trials = draw_trials([said], 1, 300, 20, dice)
    for steps, slots, weights in zip(trials.steps, trials.slots, trials.weights, strict=True):
        last = (steps[trials.labels[0].argmax()] - LAG_STEPS - 50) // 2
        own = slots[0][slots[0] > 0]
        assert own.tolist() == said.phonemes[last - len(own) + 1 : last + 1][::-1].tolist()
        assert all((slots[near] != slots[0]).any() or not weights[near].any() for near in (1, 2))


def test_the_scales_recipe_fits_weights_that_find_phrases(speech_set, tmp_path):
    others = [shared("speech/commonvoice-fr")]
    scales.main(speech_set, speech_set.parent / "noise", others, tmp_path / "scales.json", sayings=9, phrases=6)
    scale = Scale(json.loads((tmp_path / "scales.json").read_text())[shipped.ENGLISH_VERIFIER])
    assert scale.score(Evidence(6, 6, 0)) > scale.score(Evidence(6, 0, -20, -20, -20, 1))


@torch.no_grad()
def test_the_shipped_graphs_match_the_shipped_pytorch_weights(example):
    audio = example[: len(example) // CALL_SAMPLES * CALL_SAMPLES]
    network = load_weights(ConvGru(SEGMENTER), SHIPPED / "segmenter.safetensors")
    logits = network(torch.from_numpy(audio)[None], network.initial_state(1))[1]
    np.testing.assert_allclose(VoiceDetector().feed(audio), logits[0, LOOK_AHEAD_STEPS:, 0].sigmoid(), atol=1e-3)

    networks, filters = load_weights(WakeNetworks(), WAKE_WEIGHTS), shipped.typed_filters(Phrase.parse("alexa"))
    slots = torch.tensor([[*to_classes(["AH", "S", "K", "EH", "L", "AH"]), *[0] * 10]])
    require_close("filters", filters[None], networks.phrases(slots))
    warmed = torch.from_numpy(np.pad(audio, (WARM_UP_SAMPLES, 0)))
    features, logits, _ = networks.listener(warmed[None], networks.listener.initial_state(1))
    filtered = hearing(features, logits.log_softmax(dim=2)) @ torch.from_numpy(filters)
    stream = Listener(shipped.listener(), filters[None])
    streamed = [stream.hear(block, eager=True).logits for block in Reblocker(BLOCK_SAMPLES).feed(audio)]
    expected = networks.word(filtered, networks.word.initial_state(1))[0][:, -len(audio) // STEP_SAMPLES :]
    require_close("logits", np.hstack(streamed), expected, 0.03)
