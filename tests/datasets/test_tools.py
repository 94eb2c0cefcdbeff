import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from sewerlens.cli.dataset import commands
from sewerlens.core.errors import DatasetError, UsageError
from sewerlens.datasets.augment import Expansion, augment_dataset
from sewerlens.datasets.check import check_dataset
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.figures import coverage
from sewerlens.datasets.names import video_of
from sewerlens.datasets.read import read_dataset
from sewerlens.datasets.split import make_folds, split_dataset
from sewerlens.datasets.write import write_dataset
from support.pictures import view

BOX = np.array([[0.25, 0.5, 0.75, 0.75]], np.float32)


def frame(path, pixels, class_id=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return Frame(path, BOX, np.array([class_id], np.int32))


def texture(seed):
    coarse = np.random.default_rng(seed).integers(40, 220, (18, 24, 3), np.uint8)
    return cv2.resize(coarse, (96, 72))


def unsplit(folder, names):
    """Every tenth frame has the rare class."""
    frames = [frame(folder / name, texture(at), at % 10 == 0) for at, name in enumerate(names)]
    return Dataset(folder, ("grease", "roots"), {"all": frames})


def sizes(dataset):
    return [len(frames) for frames in dataset.splits.values()]


@pytest.fixture(scope="module")
def hundred(tmp_path_factory):
    return unsplit(tmp_path_factory.mktemp("frames"), [f"IMG_{at}.jpg" for at in range(100)])


def with_cutouts(pixels):
    pixels = pixels.copy()
    for at in (20, 90, 200):
        pixels[at : at + 30, at : at + 40] = 0
    return pixels


def turned(pixels, degrees, scale):
    return cv2.warpAffine(pixels, cv2.getRotationMatrix2D((208, 156), degrees, scale), (416, 312))


def with_noise(pixels):
    draws = np.random.default_rng(0).random((*pixels.shape[:2], 1))
    return np.where(draws < 0.05, 255 * (draws < 0.025), pixels).astype(np.uint8)


@pytest.mark.parametrize(
    "change",
    [
        np.copy,
        np.fliplr,
        np.rot90,
        with_cutouts,
        with_noise,
        partial(turned, degrees=12, scale=1),
        partial(turned, degrees=-7, scale=0.8),
        partial(np.pad, pad_width=((0, 104), (0, 0), (0, 0))),
        lambda pixels: cv2.resize(pixels, (300, 300)),
        lambda pixels: cv2.convertScaleAbs(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), alpha=1.25),
    ],
)
def test_a_changed_copy_in_another_split_is_a_leak(hundred, tmp_path, change):
    first, second = (
        view(label, (416, 312), seed).pixels for seed, label in enumerate(("roots", ""))
    )
    original, copy = frame(tmp_path / "a.png", first), frame(tmp_path / "b.jpg", change(first))
    other = frame(tmp_path / "c.jpg", second)
    splits = {"train": [original, *hundred.frames[:50]], "val": [other, copy, *hundred.frames[50:]]}
    leaks = check_dataset(replace(hundred, splits=splits)).leaks
    assert leaks == [[("train", original.path), ("val", copy.path)]]


def test_roboflows_copies_are_known_by_name(tmp_path):
    first, second = unsplit(tmp_path, ["a_jpg.rf.01ab.jpg", "a_jpg.rf.77cd.jpg"]).frames
    assert check_dataset(Dataset(tmp_path, ("a",), {"train": [first], "test": [second]})).leaks


@pytest.mark.parametrize(
    ("name", "video"),
    [
        ("pi0084_f2820.jpg", "pi0084"),
        ("MH1-MH2 frame 0042.png", "MH1-MH2"),
        ("survey_mp4-12_jpg.rf.0a1b.jpg", "survey_mp4"),
        ("north/images/frame_0042.jpg", "north"),
        ("north/0042.jpg", "north"),
        ("train/IMG_0042.jpg", None),
        ("tree roots/Grease_42.jpg", None),
        ("north/manhole.jpg", None),
    ],
)
def test_a_name_tells_its_video(name, video):
    assert video_of(Path(name), ["grease"], folder_counts=True) == video


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [((8, 1, 1), [80, 10, 10]), ((70, 20, 10), [70, 20, 10]), ((4, 1), [80, 20])],
)
def test_ratios_hold_for_frames_and_for_a_rare_class(hundred, ratios, expected):
    result = split_dataset(hundred, ratios)
    assert sizes(result) == expected
    assert set(result.frames) == set(hundred.frames)
    rare = [sum(one.class_ids[0] for one in held) for held in result.splits.values()]
    assert rare == [count // 10 for count in expected]


def test_the_seed_decides(hundred):
    first, again, other = (split_dataset(hundred, seed=seed).splits for seed in (1, 1, 2))
    assert first == again != other


def test_videos_and_copies_stay_together(tmp_path):
    dataset = unsplit(tmp_path, [f"clip{at // 4}_{at % 4}.jpg" for at in range(48)])
    copies = [frame(tmp_path / f"{at}.jpg", np.fliplr(texture(4 * at))) for at in range(12)]
    dataset.splits["all"] += copies
    result = split_dataset(dataset, (2, 1, 1))
    assert sizes(result) == [30, 15, 15]
    for frames in result.splits.values():
        videos = {one.path.stem.removeprefix("clip").partition("_")[0] for one in frames}
        assert len(frames) == 5 * len(videos)


def test_one_long_video_is_cut_into_stretches_unless_the_user_named_it(tmp_path):
    dataset = unsplit(tmp_path, [f"survey_{at}.jpg" for at in range(40)])
    result = split_dataset(dataset, (1, 1))
    assert sizes(result) == [20, 20]
    assert "stretches" in result.notes[0]
    assert len({int(one.path.stem[7:]) // 10 for one in result.split("val")}) == 2
    with pytest.raises(DatasetError, match="too few"):
        split_dataset(dataset, video_pattern=r"(survey)_\d+")


def test_each_frame_is_held_out_in_one_fold(hundred):
    folds = make_folds(hundred, 5)
    assert {one for fold in folds for one in fold.split("val")} == set(hundred.frames)
    for fold in folds:
        assert (sizes(fold), set(fold.frames)) == ([80, 20], set(hundred.frames))


def marked(folder):
    """Frames that are red exactly where their boxes are."""
    pixels = np.full((120, 200, 3), (160, 120, 80), np.uint8)
    pixels[60:90, 50:150] = (0, 0, 200)
    frames = [frame(folder / f"{name}.png", pixels) for name in "abcde"]
    return Dataset(folder, ("roots",), {"train": frames[:4], "val": frames[4:]})


def test_a_mosaics_boxes_lie_on_their_objects(tmp_path):
    plain = Expansion(grey=0, noise=0, exposure=0, cutouts=0)
    result = augment_dataset(marked(tmp_path / "in"), tmp_path / "out", plain)
    assert sizes(result) == [12, 1]
    assert sorted(len(one.xyxy) for one in result.frames) == [1] * 5 + [4] * 8
    for one in result.frames:
        boxed = np.zeros((416, 416), bool)
        for x1, y1, x2, y2 in one.xyxy_in(416, 416).round().astype(int):
            boxed[y1:y2, x1:x2] = True
        assert (boxed != (cv2.imread(str(one.path))[..., 0] < 80)).mean() < 0.01
    with pytest.raises(DatasetError, match="split first"):
        split_dataset(result)


def test_the_papers_distortions_touch_only_new_training_frames(tmp_path):
    source = marked(tmp_path / "in")
    result = augment_dataset(source, tmp_path / "out", Expansion(copies=16, mosaic=False))
    images = {one.path.stem: cv2.imread(str(one.path)) for one in result.frames}
    new = [pixels for name, pixels in images.items() if ".aug" in name]
    assert (len(new), (images["e"] == images["a"]).all()) == (60, True)
    assert 8 <= sum(np.ptp(pixels, axis=2).mean() < 2 for pixels in new) <= 24
    greys = np.array([cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) for pixels in new])
    exposure = np.median(greys, axis=(1, 2)) / 113
    assert (exposure.min(), exposure.max()) == pytest.approx((0.75, 1.25), abs=0.04)
    assert (greys > 215).mean() == pytest.approx(0.025, abs=0.003)
    assert (greys < 25).mean() == pytest.approx(0.025 + 3 * 0.1**2, abs=0.004)


def test_coverage_counts_boxes_over_each_spot():
    heat = coverage(np.array([[0, 0, 1, 1], [0.5, 0, 1, 0.25]], np.float32))
    assert (heat[0, -1], heat[0, 0], heat[-1, -1], heat.mean()) == (2, 1, 1, 1.125)


def run(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)))


def test_the_commands_take_voc_frames_to_an_augmented_coco_dataset(hundred, tmp_path):
    few = replace(hundred, classes=("$a$ $", "b"), splits={"all": hundred.frames[:20]})
    write_dataset(few, tmp_path / "voc", "voc")
    for call in (
        ("split", tmp_path / "voc", "--ratios", "70/20/10", "--out", tmp_path / "split"),
        ("split", tmp_path / "voc", "--folds", 2, "--out", tmp_path / "folds"),
        ("augment", tmp_path / "split", "--size", 208, "--out", tmp_path / "more"),
        ("convert", tmp_path / "more", "--to", "coco", "--out", tmp_path / "coco"),
        ("check", tmp_path / "coco"),
        ("stats", tmp_path / "coco", "--out", tmp_path / "figures"),
    ):
        assert run(*call).exception is None
    assert sizes(read_dataset(tmp_path / "folds/fold-2")) == [10, 10]
    assert len(list(tmp_path.glob("figures/*.png"))) == 5
    stats = json.loads(run("stats", tmp_path / "coco", "--json").stdout)
    assert (stats["sizes"], stats["frames_by_box_count"]) == ({"208x208": 48}, [0, 20, 0, 0, 28])
    assert stats["splits"]["test"]["box_sizes"] == {"small": 0, "medium": 2, "large": 0}

    train, val = (next(tmp_path.glob(f"split/images/{name}/*")) for name in ("train", "val"))
    val.write_bytes(train.read_bytes())
    leaky = run("check", tmp_path / "split")
    assert isinstance(leaky.exception, DatasetError)
    assert f"leak: {train} (train) and {val} (val)" in leaky.stdout
    for ratios in ("8", "8:x", "nan:1", "-1:1"):
        wrong = run("split", tmp_path / "voc", "--ratios", ratios, "--out", tmp_path / "no")
        assert isinstance(wrong.exception, UsageError)
