"""Every network can learn a few frames by heart, and EFE-SSD still knows them when served."""

from dataclasses import replace
from functools import cache

import pytest
import torch

from sewerlens import Client
from sewerlens.core.canvas import Canvas
from sewerlens.core.manifest import Provenance
from sewerlens.datasets.read import read_dataset
from sewerlens.detection.connect import serve_bundles
from sewerlens.detection.evaluate import evaluate
from sewerlens.metrics.direct import score_network
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.registry import build_network
from sewerlens.networks.ssd.network import PARTS, Ssd
from sewerlens.packing.pack import Trained, pack
from sewerlens.training import schedule
from sewerlens.training.batches import Batches
from sewerlens.training.defaults import make_recipe
from sewerlens.training.learner import Learner
from sewerlens.training.recipe import NO_AUGMENTATION

STEPS, MOST_ROUNDS = 100, 5


@cache
def learn(name, folder):
    dataset = read_dataset(folder)
    frames = [frame for frame in dataset.split("train") if len(frame.class_ids)][:4]
    settings = {"batch_size": 4, "learning_rate": 3e-3, "augmentation": NO_AUGMENTATION}
    torch.manual_seed(0)
    if "ssd" in name:
        # A sixteenth of VGG16's width, or this would take an hour.
        network = Ssd(PARTS if name == "efe-ssd" else (), 2, base=4)
        recipe = make_recipe(name, freeze_stride=0, **settings)
    else:
        recipe = make_recipe(name, canvas=(128, 96), **settings)
        network = build_network(recipe.architecture, 2)
    learner, batch = (
        Learner(network, recipe, torch.device("cpu")),
        Batches(frames, recipe)[0, False],
    )
    canvas, images = Canvas(*recipe.canvas, recipe.resize), batch[0].permute(0, 3, 1, 2).float()
    # How soon so short a run settles turns on rounding, and so on the machine.
    for _ in range(MOST_ROUNDS):
        for step in range(STEPS):
            learner.step(batch, schedule.learning_rate(recipe, step / STEPS), step)
        # Over so few steps, running statistics lag far behind the weights.
        torch.optim.swa_utils.update_bn([images.repeat(8, 1, 1, 1)], learner.average)
        run = Candidates(learner.average).run
        if score_network(run, frames, dataset.classes, canvas, 0.45).map50 > 0.95:
            break
    trained = Trained(
        learner.average, recipe.architecture, dataset.classes, canvas, None, 0.45, Provenance()
    )
    return trained, replace(dataset, splits={"train": frames, "val": frames})


@pytest.mark.parametrize("name", ["efe-ssd", "ssd", "yolox-s"])
def test_a_network_learns_a_tiny_set_by_heart(tiny_dataset, name):
    trained, dataset = learn(name, tiny_dataset)
    run = Candidates(trained.network).run
    assert (
        score_network(run, dataset.split("val"), dataset.classes, trained.canvas, 0.45).map50 > 0.95
    )


def test_efe_ssd_is_served_stretched_and_in_int8(tiny_dataset, tmp_path):
    trained, dataset = learn("efe-ssd", tiny_dataset)
    manifest = pack(trained, dataset, tmp_path / "bundle").manifest
    assert (manifest.family, manifest.resize, manifest.precision) == ("ssd", "stretch", "int8")
    with (
        serve_bundles({"sewer_defects": tmp_path / "bundle"}) as server,
        Client(server.address) as client,
    ):
        assert evaluate(client, dataset.split("val"), dataset.classes).accuracy.map50 > 0.95
