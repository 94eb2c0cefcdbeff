import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.manifest import Architecture, ModelClass
from sewerlens.datasets.classes import with_classes
from sewerlens.datasets.dataset import DOUBTFUL, PLAIN, Frame
from sewerlens.datasets.read import read_dataset
from sewerlens.metrics.direct import run_network
from sewerlens.metrics.flagging import TopScores
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import LossSettings, Targets
from sewerlens.networks.registry import build_network
from sewerlens.training.batches import Batches, balanced
from sewerlens.training.checkpoint import load_network
from sewerlens.training.defaults import make_recipe
from sewerlens.training.filling import fill_in
from sewerlens.training.recipe import NO_AUGMENTATION, Filling
from sewerlens.training.run import run_training
from support.datasets import write_dataset


def boxes(*rows):
    table = torch.tensor(rows, dtype=torch.float32).reshape(-1, 5)
    return Targets.stack([(table[:, :4], table[:, 4])])


@pytest.mark.parametrize("name", ["yolox-nano", "ssd", "ssd+focal"])
def test_a_detection_is_not_punished_where_its_class_is_unknown(name):
    network = build_network(Architecture(name=name), 2)

    def loss(class_id, unknown):
        """Of maps that are sure of that class everywhere, or of nothing."""
        if name == "yolox-nano":
            maps = [torch.full((1, 7, side, side), -20.0) for side in (8, 4, 2)]
            for level in maps if class_id is not None else ():
                level[:, [4, 5 + class_id]] = 8
        else:
            logits = torch.full((1, len(network.priors), 2), -20.0)
            if class_id is not None:
                logits[..., class_id] = 8
            background = torch.zeros_like(logits[..., : int(name == "ssd")])
            maps = [torch.zeros(1, len(network.priors), 4), torch.cat((background, logits), 2)]
        return network.loss(maps, boxes(), LossSettings(unknown=unknown)).item()

    everywhere, a_corner = boxes((0, 0, 400, 400, 1)), boxes((0, 0, 20, 20, 1))
    assert loss(1, everywhere) == pytest.approx(loss(None, everywhere), abs=0.01)
    assert min(loss(0, everywhere), loss(1, a_corner), loss(1, None)) > 5


def test_the_term_for_whole_pictures_is_that_of_each_classs_best_score():
    network = build_network(Architecture(name="yolox-nano"), 3)
    maps = [torch.zeros(1, 8, side, side) for side in (8, 4, 2)]
    maps[0][0, [4, 6, 7], 7, 7] = torch.tensor((30, math.log(4), 30))
    unknown = boxes((0, 0, 64, 64, 2))
    plain, weighted = (
        network.loss(
            maps, boxes((0, 0, 8, 8, 0)), LossSettings(unknown=unknown, frame_weight=weight)
        )
        for weight in (0, 2)
    )
    # Class 0 is there and scores 0.25, class 1 is not and scores 0.8, and class 2 may be.
    assert (weighted - plain).item() == pytest.approx(-2 * math.log(0.25 * 0.2), abs=1e-3)


def test_augmentation_keeps_an_unknown_class_over_every_object_of_its_frame(tiny_dataset):
    frames = [
        replace(frame, unknown=frozenset({1})) if (frame.class_ids == 0).any() else frame
        for frame in read_dataset(tiny_dataset).split("train")
    ]
    varied = {"mosaic": 0.7, "mixup": 0.3, "wall": 0.2}
    recipe = make_recipe("yolox-nano", canvas=(96, 64), batch_size=64, augmentation=varied)
    _, targets, unknown, *_ = Batches(frames, recipe)[0, False]
    covered = {0: [], 1: []}
    for image, (xyxy, class_ids) in enumerate(zip(*targets, strict=True)):
        inside = unknown.cover((xyxy[:, :2] + xyxy[:, 2:]) / 2, 2)[image, :, 1]
        for class_id, marks in covered.items():
            marks += inside[class_ids == class_id].tolist()
    assert (len(covered[0]) > 20, all(covered[0])) == (True, True)
    assert np.mean(covered[1]) < 0.5


def test_a_teacher_adds_only_what_was_not_looked_for(tiny_dataset):
    classes = ("rupture", "crack", "roots", "rat")
    parent = Bundle.open().manifest.model_copy(
        update={"classes": tuple(map(ModelClass.named, classes[:3])), "canvas": (128, 96)}
    )
    path = read_dataset(tiny_dataset).frames[0].path
    whole = Frame(path, np.float32([[0, 0, 0.25, 0.25]]), np.int32([0]))
    partial = replace(whole, unknown=frozenset({1, 2, 3}))
    found = np.float32(
        [
            (64, 48, 128, 96, 0.9, 2),
            (0, 0, 32, 24, 0.9, 2),  # Already has another name.
            (64, 0, 96, 24, 0.9, 0),  # Looked for, and not there.
            (0, 48, 32, 96, 0.2, 1),
            (40, 48, 60, 96, 0.05, 1),
        ]
    )[None]

    def run(canvases):
        return found[..., :4], found[..., 4], found[..., 5].astype(np.int32)

    same, filled = fill_in([whole, partial], classes, run, parent, Filling())
    assert (same, filled.unknown) == (whole, {3})
    assert list(zip(filled.class_ids, filled.kinds, filled.xyxy.tolist(), strict=True)) == [
        (0, PLAIN, [0, 0, 0.25, 0.25]),
        (2, PLAIN, [0.5, 0.5, 1, 1]),
        (1, DOUBTFUL, [0, 0.5, 0.25, 1]),
        (1, DOUBTFUL, [0, 0, 0.25, 0.25]),
    ]


def test_fine_tuning_on_fewer_classes_still_finds_the_others(tmp_path):
    """The frames show roots, which their labels leave out."""
    folder = write_dataset(tmp_path / "data", ["obstacle", "roots"], 16, 2, (288, 216), seed=5)
    labelled = read_dataset(folder).split("train")
    for path in folder.glob("labels/*/*.txt"):
        path.write_text("".join(row for row in path.read_text().splitlines(True) if row[0] == "0"))
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [obstacle]")
    starter = Bundle.open()
    recipe = make_recipe(parent=starter, epochs=4, batch_size=4, augmentation=NO_AUGMENTATION)
    dataset = with_classes(read_dataset(folder), ["obstacle", "roots"])
    run_training(dataset, recipe, tmp_path / "run", starter)

    run = Candidates(load_network(tmp_path / "run")[1].eval()).run
    with_roots = [frame for frame in labelled if 1 in frame.class_ids]
    outcomes = run_network(run, with_roots, Canvas(*recipe.canvas), 0.5)
    flagged = TopScores(outcomes).at(starter.manifest.min_score)
    assert flagged.defective_named >= 0.8 * flagged.defective > 3


def test_small_parts_are_repeated():
    nothing = np.zeros((0, 4), np.float32), np.zeros(0, np.int32)
    frames = [Frame(Path(), *nothing, part=part) for part in "a" * 16 + "b"]
    sizes = [len(balanced(frames, balance)) for balance in (0, 0.5, 1)]
    assert sizes == [17, 20, 32]
