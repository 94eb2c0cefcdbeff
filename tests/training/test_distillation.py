from dataclasses import replace

import pytest
import torch

from sewerlens.core.errors import UsageError
from sewerlens.datasets.read import read_dataset
from sewerlens.networks.detector import LossSettings
from sewerlens.networks.overlap import iou
from sewerlens.networks.registry import build_network
from sewerlens.training.batches import Batches
from sewerlens.training.defaults import make_recipe
from sewerlens.training.distillation import Distiller, Teacher
from sewerlens.training.learner import Learner
from sewerlens.training.recipe import NO_AUGMENTATION
from sewerlens.training.run import run_training
from sewerlens.training.train import checkpoint_for

CPU = torch.device("cpu")


def taught(backbone, batch, steps, teacher=None, **settings):
    recipe = make_recipe("yolox-nano", backbone, canvas=(96, 64), freeze_stride=0, **settings)
    learner = Learner(build_network(recipe.architecture, 2), recipe, CPU, teacher)
    for step in range(steps):
        learner.step(batch, 3e-3, step)
    return learner


def test_a_pupil_finds_the_defects_from_a_transformer_teacher_alone(tiny_dataset):
    torch.manual_seed(0)
    frames = [one for one in read_dataset(tiny_dataset).split("train") if len(one.class_ids)][:4]
    plain = make_recipe("yolox-nano", canvas=(96, 64), batch_size=4, augmentation=NO_AUGMENTATION)
    batch = canvases, targets, *_ = Batches(frames, plain)[0, False]
    teacher = taught("vit_tiny_patch16_224", batch, 70).average
    pupil = taught("test_resnet", batch, 100, teacher, distillation={"labels": 0, "features": 5})
    assert any(name.startswith("projector.") for name in pupil.tensors())

    boxes, scores = pupil.average.decode(pupil.average(canvases.permute(0, 3, 1, 2).float()))
    best = scores.flatten(1).argmax(dim=1)
    assert (best % 2).tolist() == targets.class_ids[:, 0].tolist()
    assert iou(boxes[range(4), best // 2], targets.xyxy[:, 0]).min() > 0.5


def test_a_teacher_has_no_say_outside_its_parts_and_classes(tiny_dataset):
    frames = read_dataset(tiny_dataset).split("train")[:4]
    frames = [replace(frame, part=part) for frame, part in zip(frames, "aabb", strict=True)]
    weights = {"labels": 0, "features": 0, "parts": ["a"]}
    recipe = make_recipe(
        "yolox-nano", "test_resnet", canvas=(96, 64), batch_size=4, distillation=weights
    )
    pupil, teacher = (build_network(recipe.architecture, count) for count in (2, 1))
    batch = Batches(frames, recipe)[0, False]
    images = batch.canvases.permute(0, 3, 1, 2).float()
    maps = [level.detach().requires_grad_() for level in pupil(images)]
    distiller = Distiller(pupil, teacher, recipe.distillation)
    distiller.loss(images, batch.taught, maps, batch.targets, LossSettings()).backward()
    moved = maps[0].grad.abs().amax(dim=(2, 3)) > 1e-7
    assert batch.taught.sum() == 2
    assert moved.tolist() == [[taught] * 6 + [False] for taught in batch.taught.tolist()]


def test_a_pupil_that_needs_no_projector_is_resumed(tiny_dataset):
    settings = {"canvas": (96, 64), "batch_size": 2, "distillation": {"pruned": True}}
    recipe = make_recipe("yolox-nano", "test_resnet", **settings)
    teacher, *pupils = (build_network(recipe.architecture, 2) for _ in range(3))
    first, second = (Learner(pupil, recipe, CPU, teacher) for pupil in pupils)
    first.step(Batches(read_dataset(tiny_dataset).split("train"), recipe)[0, False], 1e-3, 0)
    second.restore(first.tensors())
    torch.testing.assert_close(second.tensors(), first.tensors())


def test_an_unsuitable_teacher_is_refused(tiny_bundle, tiny_dataset, tmp_path):
    teacher = Teacher.open(checkpoint_for(tiny_bundle.folder))
    recipe = make_recipe("yolox-nano", canvas=(96, 64))
    with pytest.raises(UsageError, match="timm backbone"):
        run_training(read_dataset(tiny_dataset), recipe, tmp_path / "run", teacher=teacher)
