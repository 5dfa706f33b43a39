import shutil
import zipfile

import numpy as np
import pytest
import torch

from asr.errors import AuricleError
from asr.models.architecture import Precision
from asr.models.checkpoint import Checkpoint, own_graphs
from asr.recognizer.sinks import load_model
from asr.runtime import ONE_THREAD
from tests.stored_files import RECOGNIZER, STORED, stored_model
from training.checkpoints import FORMAT_VERSION, read_checkpoint
from training.data.wake_dataset import Kind, WakeDataset
from training.loop import Schedule, fit


def test_a_stored_checkpoint_resumes(tmp_path):
    network, seen = torch.nn.Linear(2, 1), []

    def loss(progress):
        seen.append((progress, (network(torch.eye(2))[:, 0] - torch.tensor([1.0, -1.0])).square().sum()))
        return seen[-1][1]

    checkpoint = shutil.copy(STORED / "loop-v1.pt", tmp_path / "run.pt")
    fit(network, loss, Schedule(0.1, steps=100, reports=2), checkpoint, job={"network": "line"}, validate=str)
    assert seen[0][0] == 0.5
    assert seen[0][1] < 0.01


def test_a_stored_recognizer_exports_and_runs_with_the_padding_that_it_learnt(tmp_path_factory, example):
    folder, stored = stored_model(tmp_path_factory.getbasetemp()), read_checkpoint(RECOGNIZER)["weights"]
    name = "decoder.layers.1.fc2.weight"
    np.testing.assert_array_equal(Checkpoint(folder).tensor(name), stored[f"whisper.{name}"])
    model = load_model(str(folder), ONE_THREAD)
    assert (model.padding.sinks, model.has_head) == ((), True)
    log_probs = model.predict(model.encode(example), model.tokens.prompt(), [])
    assert np.exp(log_probs).sum() == pytest.approx(1, abs=0.01)


def test_a_model_runs_on_its_stored_graphs_and_a_later_releases_are_refused(tmp_path_factory, tmp_path, example):
    fresh = stored_model(tmp_path_factory.getbasetemp())
    stored = shutil.copytree(fresh, tmp_path / "stored")
    graphs = shutil.copy(STORED / "graphs-v1.int8.zip", own_graphs(stored, Precision.INT8))
    models = [load_model(str(folder), ONE_THREAD) for folder in (fresh, stored)]
    wanted, got = (model.predict(model.encode(example), model.tokens.prompt(), [262]) for model in models)
    np.testing.assert_allclose(got, wanted, atol=0.05 * wanted.std())
    with zipfile.ZipFile(graphs, "a") as archive:
        archive.comment = b"2"
    with pytest.raises(AuricleError, match="later release"):
        load_model(str(stored), ONE_THREAD)


def test_a_stored_dataset_opens():
    dataset = WakeDataset.load(STORED / "dataset-v1")
    trigger = dataset.scenes[0].events[0]
    assert (dataset.wording.phrase.text, trigger.kind, trigger.end_s) == ("alexa", Kind.TRIGGER, 4.3)
    assert [scene.held_out for scene in dataset.scenes] == [False, True]


def test_a_checkpoint_from_a_later_release_or_with_one_changed_bit_is_refused(tmp_path):
    torch.save({"format_version": FORMAT_VERSION + 1}, tmp_path / "later.pt")
    with pytest.raises(AuricleError, match="later release"):
        read_checkpoint(tmp_path / "later.pt")
    data = bytearray(RECOGNIZER.read_bytes())
    data[len(data) * 2 // 3] ^= 1
    (tmp_path / "flipped.pt").write_bytes(data)
    with pytest.raises(AuricleError, match="damaged"):
        read_checkpoint(tmp_path / "flipped.pt")
