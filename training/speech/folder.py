"""From a training checkpoint to a folder that the recognizer runs, in the transformers layout."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from asr.errors import AuricleError
from asr.files import atomic
from asr.models.architecture import Architecture, Precision
from asr.models.checkpoint import HEAD_FILE, Checkpoint, own_graphs
from asr.progress import track
from export.whisper import check, export, random_network
from training.checkpoints import read_checkpoint
from training.networks.weights import save_weights
from training.speech.model import SpeechModel
from training.speech.train import NETWORK

# The recognizer needs only the first; with the rest, where they are at hand, transformers can load the folder too.
_COPIED = ("tokenizer.json", "tokenizer_config.json", "preprocessor_config.json")
# From little speech the head learns much sooner than the decoder, so the search should lean on it.
_SCRATCH_CTC_WEIGHT = 0.7 / 0.3  # against 1 for the decoder


def export_folder(checkpoint: Path, out: Path, blend: float) -> None:
    """Write the model's files into `out`. The weights come last, so an interrupted export cannot be run."""
    saved = read_checkpoint(checkpoint)
    job = saved.get("job", {})
    if job.get("network") != NETWORK:
        raise AuricleError(f"{checkpoint}: not a checkpoint of `asr train`")
    start = Checkpoint.open(job["model"])
    model = _scratch_model(saved) if job["from_scratch"] else _blended_model(saved, start, blend)
    architecture, weights = model.whisper.architecture, model.whisper.state_dict()
    weights["decoder.embed_tokens.weight"] = weights["decoder.embed_tokens.weight"][model.rows]
    config, generation = start.settings("config.json"), start.settings("generation_config.json")

    (out / "model.safetensors").unlink(missing_ok=True)
    if job["from_scratch"]:
        config |= _shape(architecture)
        generation.pop("alignment_heads", None)
        generation["ctc_weight"] = _SCRATCH_CTC_WEIGHT
        _write_graphs(architecture, out)
    settings = {"config.json": config, "generation_config.json": generation, "sinks.json": job["sinks"]}
    for name, value in settings.items():
        with atomic(out / name) as scratch:
            scratch.write_text(json.dumps(value))
    for name in _COPIED:
        if (start.folder / name).exists():
            with atomic(out / name) as scratch:
                shutil.copyfile(start.folder / name, scratch)
    if model.head:
        save_weights(model.head, out / HEAD_FILE)
    with atomic(out / "model.safetensors") as scratch:
        scratch.write_bytes(save({f"model.{name}": each.half() for name, each in weights.items()}, {"format": "pt"}))


def _scratch_model(saved: Mapping[str, Any]) -> SpeechModel:
    rows = saved["weights"]["rows"]
    model = SpeechModel.random(Architecture(**saved["job"]["architecture"]), rows.nonzero()[:, 0].tolist(), len(rows))
    model.load_state_dict(saved["weights"])
    return model


def _blended_model(saved: Mapping[str, Any], start: Checkpoint, blend: float) -> SpeechModel:
    """Going part of the way back to the start (WiSE-FT) restores much that was forgotten, and costs little gain."""
    job = saved["job"]
    if start.digest() != job["digest"]:
        raise AuricleError(f"{job['model']}: its weights have changed since this checkpoint was started from them")
    model = SpeechModel.pretrained(job["model"])
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.lerp_(saved["weights"].get(name, weight), blend)
    return model


def _shape(architecture: Architecture) -> dict[str, int]:
    each_half = {"attention_heads": architecture.heads, "ffn_dim": 4 * architecture.width}
    return {
        "d_model": architecture.width,
        "num_mel_bins": architecture.mel_bands,
        "encoder_layers": architecture.encoder_layers,
        "num_hidden_layers": architecture.encoder_layers,
        "decoder_layers": architecture.decoder_layers,
        **{f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in each_half.items()},
    }


def _write_graphs(architecture: Architecture, out: Path) -> None:
    for precision in track(list(Precision), "Exporting the graphs"):
        with atomic(own_graphs(out, precision)) as archive:
            export(architecture, precision, archive)
            check(archive, random_network(architecture), precision)
