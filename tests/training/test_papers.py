import subprocess
import sys

import numpy as np
import pytest

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.datasets.loading import load_frame
from sewerlens.datasets.read import read_dataset
from sewerlens.training.batches import Batches
from sewerlens.training.checkpoint import load_checkpoint
from sewerlens.training.defaults import make_recipe
from sewerlens.training.train import checkpoint_for
from support.commands import ROOT, sewerlens


def test_s_bird_has_the_values_of_table_6():
    recipe = make_recipe(paper="s-bird")
    varied = recipe.augmentation
    assert (recipe.architecture.name, recipe.canvas) == ("yolox-s", (640, 640))
    assert (recipe.epochs, recipe.batch_size, recipe.fp16) == (300, 16, True)
    assert [recipe.canvas_grown_by(one)[0] for one in recipe.canvas_steps] == [*range(448, 833, 32)]
    assert (varied.degrees, varied.translate, varied.shear) == (10, 0.1, 2)
    assert (varied.scale, varied.mixup_scale) == ((0.1, 2), (0.8, 1.6))
    assert (recipe.weight_decay, recipe.momentum, recipe.iou_threshold) == (0.0005, 0.9, 0.65)
    assert recipe.warmup * recipe.epochs == pytest.approx(5)


def test_s_bird_mixes_frames_at_many_sizes_until_its_last_epochs(tiny_dataset):
    frames = [frame for frame in read_dataset(tiny_dataset).split("train") if len(frame.class_ids)]
    batches = Batches(frames, make_recipe(paper="s-bird", batch_size=2))
    early, late = ([batches[step, finishing] for step in range(5)] for finishing in (False, True))
    assert len({batch.canvases.shape for batch in early}) > 2
    assert max(batch.targets.class_ids.shape[1] for batch in early) > 2
    assert {(one.shape[1], targets.class_ids.shape[1]) for one, targets, *_ in late} == {(640, 1)}


def test_efe_ssd_trains_on_the_very_pixels_that_are_served(tiny_dataset):
    frame = next(one for one in read_dataset(tiny_dataset).frames if len(one.class_ids))
    canvases, targets, *_ = Batches([frame], make_recipe("efe-ssd", batch_size=2))[0, False]
    np.testing.assert_array_equal(
        canvases[0], load_frame(frame, Canvas(300, 300, "stretch")).pixels
    )
    np.testing.assert_allclose(targets.xyxy[0], frame.xyxy * 300, atol=1e-3)


def test_one_command_takes_an_unsplit_voc_dataset_to_a_repository(tiny_dataset, tmp_path):
    voc, run = tmp_path / "voc", tmp_path / "run"
    assert sewerlens("dataset", "convert", tiny_dataset, "--to=voc", "--out", voc).returncode == 0
    for listing in (voc / "ImageSets").rglob("*.txt"):
        listing.unlink()
    small = [
        "--network=yolox-nano",
        "--canvas=224",
        "--epochs=1",
        "--minutes=0.01",
        "--batch-size=2",
    ]
    call = [sys.executable, ROOT / "export/yolox_s.py", voc, run, *small]
    done = subprocess.run(call, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    split, expanded = (read_dataset(run / name, None) for name in ("split", "augmented"))
    assert len(expanded.split("train")) == 3 * len(split.split("train"))
    assert f"{len(split.split('test'))} frames" in done.stdout
    assert Bundle.open(run / "bundle").manifest.resize == "stretch"
    assert load_checkpoint(checkpoint_for(run / "bundle"))[0].recipe.optimizer == "sgd"
    assert (run / "repository/sewer_defects/config.pbtxt").exists()
