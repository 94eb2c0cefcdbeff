import pytest
import torch
from safetensors.torch import load_file

from sewerlens.core.bundle import WEIGHTS, Bundle
from sewerlens.core.errors import TrainingError, UsageError
from sewerlens.datasets.yolo import read_yolo
from sewerlens.networks.registry import build_network
from sewerlens.training import schedule
from sewerlens.training.checkpoint import load_checkpoint
from sewerlens.training.defaults import make_recipe
from sewerlens.training.finetune import take_weights
from sewerlens.training.run import run_training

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
    assert reports[-1].accuracy.frames == 16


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
