import librosa
import numpy as np
import pytest
import torch
import transformers

from asr.models import store
from asr.models.architecture import SIZES, Precision, graph_archive
from asr.models.checkpoint import Checkpoint
from asr.models.weights import safe_weight_bits
from asr.recognizer.padding import Padding
from asr.recognizer.sinks import load_model
from asr.runtime import Hardware
from export.graphs import ExportMismatchError, require_close
from export.whisper import check, export, random_network, shipped_precisions
from tests.support import sentences
from training.networks.spectrogram import LogMel
from training.networks.whisper import Whisper

QUICK_SIZES = ("tiny", "base", "small")


@pytest.mark.parametrize("bands", [40, 80, 128])
def test_the_spectrogram_matches_librosa(example, bands):
    power = librosa.feature.melspectrogram(y=example, sr=16_000, n_fft=400, hop_length=160, n_mels=bands, center=False)
    ours = LogMel(bands)(torch.from_numpy(example)[None])[0].T
    np.testing.assert_allclose(ours, np.log10(np.maximum(power, 1e-10)), atol=2e-3)


@pytest.mark.parametrize("name", ["tiny.en", "base"])
@torch.no_grad()
def test_pytorch_matches_transformers(example, name):
    theirs = transformers.WhisperForConditionalGeneration.from_pretrained(Checkpoint.open(name).folder)
    features = transformers.WhisperFeatureExtractor()(example, sampling_rate=16_000, return_tensors="pt")
    tokens = torch.tensor([[theirs.config.decoder_start_token_id, 383, 8509, 318, 287]])
    expected = theirs(features.input_features, decoder_input_ids=tokens)

    ours = Whisper.load(name)
    *inputs, bias = map(torch.from_numpy, Padding().lay_out(example))
    audio, _ = ours.encoder(*inputs, bias)
    states, _, _ = ours.decoder(tokens, ours.decoder.remember(audio), bias)
    torch.testing.assert_close(audio, expected.encoder_last_hidden_state, atol=0.02, rtol=0)
    torch.testing.assert_close(ours.decoder.embed_tokens.logits(states), expected.logits, atol=5e-3, rtol=0)


@pytest.mark.parametrize(
    "size", [size if size in QUICK_SIZES else pytest.param(size, marks=pytest.mark.slow) for size in SIZES]
)
def test_each_shipped_graph_matches_its_pytorch_source(size):
    network = random_network(SIZES[size])
    for precision in shipped_precisions(size):
        check(graph_archive(size, precision), network, precision)


def test_onnx_matches_pytorch_with_real_weights():
    check(graph_archive("base", Precision.FLOAT32), Whisper.load("base.en"), Precision.FLOAT32)


@pytest.mark.parametrize("bits", [8, 7])
def test_int8_stays_close_to_float32_on_real_speech(monkeypatch, bits):
    monkeypatch.setattr(store, "safe_weight_bits", lambda: min(bits, safe_weight_bits()))
    exact, quantised = (load_model("base", Hardware(), precision) for precision in (Precision.FLOAT32, Precision.INT8))
    prompt, divergences = exact.tokens.prompt("fr"), []
    for clip, text in zip(*sentences(5, "commonvoice-fr"), strict=True):
        wanted, got = (
            each.predict(each.encode(clip), prompt, exact.tokens.encode(text)) for each in (exact, quantised)
        )
        divergences.extend((np.exp(wanted) * (wanted - got)).sum(axis=1))
    assert np.mean(divergences) < 0.03


@torch.no_grad()
def test_real_weights_do_not_overflow_in_half_precision(example):
    # onnxruntime's CPU kernels widen float16 as they work, so only PyTorch shows what a GPU would round.
    network = Whisper.load("tiny.en")
    *inputs, bias = map(torch.from_numpy, Padding((1490, 1491)).lay_out(example[:16_000]))
    wanted = network.encoder(*inputs, bias)[0]
    for parameter in network.parameters():
        parameter.data = parameter.data.half()
    require_close("encoder", network.encoder(*inputs, bias)[0].float().numpy(), wanted, 0.02)


def test_a_fresh_export_passes_the_check_and_a_changed_network_fails_it(tmp_path):
    export(SIZES["tiny"], Precision.INT8, tmp_path / "tiny.zip")
    network = random_network(SIZES["tiny"])
    check(tmp_path / "tiny.zip", network, Precision.INT8)
    network.decoder.layers[2].encoder_attn.register_forward_hook(lambda _, __, out: (-out[0], out[1]))
    with pytest.raises(ExportMismatchError, match="decoder differs"):
        check(tmp_path / "tiny.zip", network, Precision.INT8)
