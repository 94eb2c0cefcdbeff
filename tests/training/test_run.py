import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from sewerlens.core.bundle import WEIGHTS, Bundle
from sewerlens.core.errors import TrainingError, UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.yolo import read_yolo
from sewerlens.networks.registry import build_network
from sewerlens.networks.ssd.network import Ssd
from sewerlens.training import finetune, schedule
from sewerlens.training.checkpoint import load_checkpoint
from sewerlens.training.defaults import make_recipe, without_padding
from sewerlens.training.finetune import take_weights
from sewerlens.training.run import run_training
from support.commands import ROOT, csv_rows

QUICK = {"canvas": (64, 64), "epochs": 2, "batch_size": 8}


def trained(dataset, checkpoint, parent=None, on_step=lambda report: None, **settings):
    recipe = make_recipe("yolox-nano", parent=parent, **QUICK | settings)
    run_training(read_yolo(dataset), recipe, checkpoint, parent, on_step)
    return load_checkpoint(checkpoint)


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def test_a_network_learns_from_nothing(tiny_bundle):
    assert tiny_bundle.manifest.accuracy["fp32"].map50 > 0.6


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_resumed_run_ends_exactly_like_an_undisturbed_one(tiny_dataset, tmp_path, optimizer):
    def interrupt(report):
        if report.epochs >= 0.75:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(tiny_dataset, tmp_path / "resumed", on_step=interrupt, optimizer=optimizer)
    assert load_checkpoint(tmp_path / "resumed")[0].steps == 3
    state, resumed = trained(tiny_dataset, tmp_path / "resumed", optimizer=optimizer)
    assert state.steps == 8
    assert same(resumed, trained(tiny_dataset, tmp_path / "whole", optimizer=optimizer)[1])


def test_another_seed_is_another_run(tiny_dataset, tmp_path):
    _, first = trained(tiny_dataset, tmp_path / "a", epochs=1)
    assert not same(first, trained(tiny_dataset, tmp_path / "b", epochs=1, seed=1)[1])
    with pytest.raises(TrainingError, match="differs in seed"):
        trained(tiny_dataset, tmp_path / "a", epochs=1, seed=1)


def test_a_time_budget_ends_the_run_with_a_validation(tiny_dataset, tmp_path):
    reports = []
    trained(tiny_dataset, tmp_path / "a", on_step=reports.append, epochs=10**6, minutes=0.01)
    assert reports[-1].progress == 1
    assert reports[-1].measured.accuracy.frames == 16


def test_the_rate_warms_up_and_falls_within_the_budget():
    recipe = make_recipe("yolox-s", epochs=100, minutes=10, warmup=0.1, learning_rate=1)
    rates = [schedule.learning_rate(recipe, done) for done in (0.05, 0.1, 0.55, 1)]
    assert rates == pytest.approx([0.5, 1, 0.51, 0.02])
    assert schedule.progress(recipe, epochs_done=10, seconds=300) == 0.5
    assert schedule.progress(recipe, epochs_done=80, seconds=300) == 0.8


def test_fine_tuning_keeps_known_classes_by_name():
    starter = Bundle.open()
    network = build_network(starter.manifest.architecture, 2)
    take_weights(network, ["rat", "Tree roots"], starter)
    name = "head.cls_preds.0.weight"
    roots = load_file(starter.folder / WEIGHTS)[name][starter.manifest.labels.index("roots")]
    assert torch.equal(network.state_dict()[name][1], roots.float())


def test_fine_tuning_inherits_terms_and_leaves_frozen_layers(tiny_dataset, tmp_path):
    starter = Bundle.open()
    state, tensors = trained(tiny_dataset, tmp_path / "a", starter, epochs=1, batch_size=16)
    assert state.recipe.provenance == starter.manifest.provenance
    before = load_file(starter.folder / WEIGHTS)
    for layer, kept in {"layer1.1.bn2.running_mean": True, "layer2.0.conv1.weight": False}.items():
        name = f"backbone.backbone.body.{layer}"
        assert torch.equal(tensors[f"network.{name}"], before[name].float()) == kept


@pytest.mark.parametrize("settings", [{"canvas": (100, 64)}, {"epochs": 0}])
def test_wrong_settings_are_refused(tiny_dataset, tmp_path, settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        trained(tiny_dataset, tmp_path / "a", **settings)


def test_training_writes_its_curves(tiny_bundle):
    rows = csv_rows(tiny_bundle.folder.with_suffix(".curves.csv"))
    assert (float(rows[-1]["epoch"]), len([row for row in rows if row["map50"]])) == (60, 10)
    assert float(rows[-1]["loss"]) < float(rows[0]["loss"])
    assert float(rows[-1]["map50"]) == pytest.approx(
        tiny_bundle.manifest.accuracy["fp32"].map50, abs=0.02
    )
    assert tiny_bundle.folder.with_suffix(".curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_version_1_checkpoint_resumes(tiny_dataset, tmp_path):
    state, tensors = trained(tiny_dataset, tmp_path / "a", epochs=1)
    old = json.loads((ROOT / "tests/formats/v1/checkpoint-state.json").read_bytes())

    def as_version_1(now, then):
        """Today's values, in only the fields that version 1 had."""
        return {
            k: as_version_1(now[k], v) if isinstance(v, dict) else now[k] for k, v in then.items()
        }

    stored = as_version_1(state.model_dump(mode="json"), old) | {"format_version": 1}
    save_file(tensors, tmp_path / "old", metadata={"state": json.dumps(stored)})
    assert same(
        trained(tiny_dataset, tmp_path / "old")[1], trained(tiny_dataset, tmp_path / "a")[1]
    )


@pytest.mark.parametrize("name", ["ssd", "ssd+focal"])
def test_fine_tuning_an_ssd_keeps_each_prior_s_known_classes(tmp_path, monkeypatch, name):
    def narrow(architecture, count):
        return Ssd(architecture.name.split("+"), count, base=2)

    monkeypatch.setattr(finetune, "build_network", narrow)
    manifest = Bundle.open().manifest.model_copy(update={"architecture": Architecture(name=name)})
    parent, child = (narrow(manifest.architecture, count) for count in (len(manifest.classes), 2))
    save_file(parent.state_dict(), tmp_path / WEIGHTS)
    take_weights(child, ["roots", "rat"], Bundle(tmp_path, manifest))
    images = torch.rand(1, 3, 300, 300) * 255
    before, after = (network.eval()(images)[1] for network in (parent, child))
    torch.testing.assert_close(
        after[..., -2], before[..., manifest.labels.index("roots") - len(manifest.classes)]
    )
    assert torch.allclose(after[..., 0], before[..., 0], atol=1e-5) == (name == "ssd")


@pytest.mark.parametrize(
    ("network", "sizes", "canvas"),
    [
        ("yolox-s", [(720, 576)] * 19 + [(400, 400)], (640, 512)),
        ("yolox-s", [(1920, 1080)], (640, 384)),
        ("yolox-s", [(720, 576), (576, 720)], (640, 640)),
        ("efe-ssd", [(720, 576)], (300, 300)),
    ],
)
def test_the_default_canvas_has_the_frames_shape(tmp_path, network, sizes, canvas):
    frames = []
    for at, size in enumerate(sizes):
        Image.new("RGB", size).save(path := tmp_path / f"{at}.jpg")
        frames.append(Frame(path, np.zeros((0, 4), np.float32), np.zeros(0, np.int32)))
    assert without_padding(make_recipe(network), frames).canvas == canvas
