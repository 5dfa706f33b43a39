import random

import numpy as np
import pytest
import torch

from asr import AuricleError
from asr.audio.pcm import STEP_SAMPLES, Reblocker, to_samples, write_wav
from asr.runtime import Device, GraphStream
from asr.search import GREEDY
from asr.segmenter.voice import LOOK_AHEAD_STEPS, VoiceDetector
from asr.text.model import TextModel
from asr.text.symbols import Unit
from export.streaming import weights_digest
from tests.support import hiss, words
from training.data.speech_set import SpeechSet
from training.loop import Schedule, fit, read_checkpoint
from training.networks.streaming import LISTENER, SEGMENTER, ConvGru
from training.networks.weights import SHIPPED, load_weights
from training.recipes import listener, prepare_speech, segmenter, seq2seq
from wakeword.word import BLOCK_SAMPLES, TrainedWord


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


def test_the_speech_recipes_run_from_a_corpus_to_weights(example, tmp_path, monkeypatch):
    for folder in ("corpus", "noise"):
        (tmp_path / folder).mkdir()
    sentence = example[: to_samples(3.6)]
    for speaker in range(30):
        write_wav(tmp_path / "corpus" / f"{speaker}-1-1.wav", sentence)
    text = "THE BREAD IS IN THE OVEN AND IT SHOULD BE READY SOON"
    (tmp_path / "corpus" / "a.trans.txt").write_text("".join(f"{speaker}-1-1 {text}\n" for speaker in range(1, 30)))
    write_wav(tmp_path / "noise" / "hiss.wav", hiss(5))
    monkeypatch.setattr(prepare_speech, "_ROOMS", 3)
    monkeypatch.setattr(prepare_speech, "_SYNTHETIC_NOISE_S", 20)
    prepare_speech.main([tmp_path / "corpus"], [tmp_path / "noise"], tmp_path / "set")
    (labelled,) = (clip for clip in SpeechSet.open(tmp_path / "set").clips if clip.model_labelled)
    assert words(labelled.text) == words(text)

    for recipe, shape, more in (
        (listener, LISTENER, {}),
        (segmenter, SEGMENTER, {"graph": tmp_path / "voice.onnx"}),
    ):
        out, checkpoint = tmp_path / "weights.safetensors", tmp_path / f"{shape.width}.pt"
        monkeypatch.setattr(recipe, "_VALIDATION_ROWS", 1)
        recipe.main(tmp_path / "set", out, checkpoint=checkpoint, minutes=0.02, rows=2, device=Device.CPU, **more)
        torch.manual_seed(0)
        untrained = ConvGru(shape)
        change = load_weights(ConvGru(shape), out).gru.weight_ih_l0 - untrained.gru.weight_ih_l0
        assert 1e-4 < change.abs().max() < 0.1


@torch.no_grad()
def test_the_shipped_graphs_match_the_shipped_pytorch_weights(example):
    audio = example[: len(example) // STEP_SAMPLES * STEP_SAMPLES]
    network = load_weights(ConvGru(SEGMENTER), SHIPPED / "segmenter.safetensors")
    logits = network(torch.from_numpy(audio)[None], network.initial_state(1))[1]
    np.testing.assert_allclose(VoiceDetector().feed(audio), logits[0, LOOK_AHEAD_STEPS:, 0].sigmoid(), atol=1e-3)

    network, word = (
        load_weights(ConvGru(LISTENER), SHIPPED / "listener.safetensors"),
        TrainedWord.find("alexa"),
    )
    assert weights_digest(network) == word.card.listener
    stream, blocks = GraphStream(word.graph), Reblocker(BLOCK_SAMPLES).feed(audio)
    features = np.concatenate([stream.step(samples=block[None])["features"] for block in blocks], axis=1)
    np.testing.assert_allclose(
        features, network(torch.from_numpy(blocks).reshape(1, -1), network.initial_state(1))[0], atol=5e-3
    )
