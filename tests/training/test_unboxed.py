"""Frames with a class and no box."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from sewerlens.core.errors import DatasetError
from sewerlens.core.manifest import Architecture
from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.read import read_dataset
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.outcome import Outcome
from sewerlens.networks.detector import Targets
from sewerlens.networks.registry import build_network
from sewerlens.training.batches import Batches
from sewerlens.training.comparison import Comparison
from sewerlens.training.defaults import make_recipe
from sewerlens.training.locating import Tags, with_located
from sewerlens.training.run import run_training


def without_boxes(frame):
    return Frame.unboxed(frame.path, tuple(frozenset({at}) for at in frame.class_ids.tolist()))


def test_a_tag_becomes_the_best_box_of_any_of_its_classes_in_its_region():
    network = build_network(Architecture(name="yolox-nano"), 3)
    maps = [torch.zeros(2, 8, side, side) for side in (8, 4, 2)]
    for level in maps:
        level[:, 4:] = -9
    # Row, column, class and logit: the best is outside the region, and the next of another class.
    for row, column, class_id, logit in ((2, 7, 1, 9), (1, 1, 0, 8), (5, 2, 2, 3), (3, 3, 1, 1)):
        maps[0][0, [4, 5 + class_id], row, column] = logit
    regions = torch.tensor([[[0, 0, 32, 64]], [[0, 0, 0, 0]]], dtype=torch.float32)
    tags = Tags(regions, torch.tensor([[[1, 2]], [[-1, -1]]]))
    nothing = Targets.stack([(torch.zeros(0, 4), torch.zeros(0))] * 2)
    located = with_located(nothing, tags, network, maps)
    assert located.class_ids.tolist() == [[-1, 2], [-1, -1]]
    assert located.xyxy[0, 1].tolist() == [12, 36, 20, 44]


def test_a_tagged_class_is_never_taught_as_absent_from_its_frame(tiny_dataset):
    boxed = [frame for frame in read_dataset(tiny_dataset).split("train") if frame.shown == {1}]
    varied = {"wall": 0.5, "scale": (0.8, 2), "blank": 0}
    recipe = make_recipe("yolox-nano", canvas=(96, 64), batch_size=32, augmentation=varied)
    batch = Batches(list(map(without_boxes, boxed)), recipe)[0, False]
    assert (batch.targets.class_ids == -1).all()
    assert batch.unknown.cover(torch.tensor([[48.0, 32]]), 2)[:, 0].tolist() == [[False, True]] * 32
    # Where most of the frame is cut off, the class is only unknown.
    assert 4 < (batch.tags.class_ids == 1).sum() < 28


def test_a_new_network_needs_some_boxes(tiny_dataset, tmp_path):
    dataset = read_dataset(tiny_dataset).with_each_frame(without_boxes)
    with pytest.raises(DatasetError, match="add frames with boxes, or fine-tune"):
        run_training(dataset, make_recipe("yolox-nano"), tmp_path / "run")


def evaluation(named, misnamed, flagged, passed):
    """Of frames that are tagged `roots`, and then of sound ones."""
    sound = Frame.unboxed(Path())
    tagged = replace(sound, tags=(frozenset({0}),))
    cases = [(tagged, 0, 0.9)] * named + [(tagged, 1, 0.9)] * misnamed
    cases += [(sound, 0, 0.9)] * flagged + [(sound, 0, 0.1)] * passed
    outcomes = [
        Outcome(
            frame, (9, 9), Boxes(np.float32([[0, 0, 5, 5]]), np.float32([score]), np.int32([at]))
        )
        for frame, at, score in cases
    ]
    return Evaluation(outcomes, ("roots", "crack"), (), 0.01, 0.5)


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ((8, 2, 12, 88), "better than"),
        ((5, 5, 10, 90), "as good as"),
        ((4, 6, 5, 95), "WORSE than"),
        ((8, 2, 50, 50), "WORSE than"),
    ],
)
def test_the_verdict_weighs_misses_against_false_alarms(after, verdict):
    comparison = Comparison("val", evaluation(5, 5, 10, 90), evaluation(*after))
    assert comparison.is_worse == ("WORSE" in verdict)
    assert comparison.verdict.startswith(f"The new model is {verdict} the one that it began from.")
    assert f"flags {after[2]} of 100 sound frames, against 10 before" in comparison.verdict


def test_the_verdict_admits_that_false_alarms_were_not_counted():
    comparison = Comparison("val", evaluation(5, 5, 0, 0), evaluation(9, 1, 0, 0))
    assert comparison.verdict.endswith("are unknown. Try it on sound pipe before you serve it.")
