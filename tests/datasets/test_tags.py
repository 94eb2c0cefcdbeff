import shutil

import pytest

from sewerlens.core.errors import DatasetError
from sewerlens.datasets import write
from sewerlens.datasets.read import read_dataset, read_datasets
from sewerlens.datasets.split import make_folds
from sewerlens.datasets.stats import take_census
from sewerlens.datasets.tags import tag_name
from support.datasets import write_dataset

TABLE = """Photo;Pipe id;Class
rendered_0000.jpg;A;Roots
train\\rendered_0001.jpg;A;crack or rupture
rendered_0001.jpg;A;roots
rendered_0002.jpg;B;sound
rendered_0003.jpg;B;rupture
"""
SHOWN = [["Roots"], ["Roots", "crack or rupture"], [], ["rupture"]]


@pytest.fixture
def boxed(tmp_path):
    return write_dataset(tmp_path / "boxed", ["obstacle", "roots"], 5, 12, size=(64, 48))


@pytest.fixture
def table(boxed, tmp_path):
    shutil.copytree(boxed / "images/train", tmp_path / "stills/photos")
    (path := tmp_path / "stills/log.csv").write_text(TABLE)
    return path


def tags_of(dataset):
    return [
        sorted(tag_name(tag, dataset.classes) for tag in frame.tags) for frame in dataset.frames
    ]


def test_a_table_gives_classes_and_pipes(table):
    dataset = read_dataset(table)
    assert (dataset.classes, tags_of(dataset)) == (("Roots", "crack", "rupture"), SHOWN)
    assert "left out 1 image(s) with no row" in dataset.notes[0]
    figures = take_census(dataset)[0].to_dict()
    assert (figures["sound_frames"], figures["tagged_frames"], figures["boxes"]) == (1, 3, 0)
    held_back = [{frame.pipe for frame in fold.split("val")} for fold in make_folds(dataset, 2)]
    assert sorted(held_back, key=min) == [{"A"}, {"B"}]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("rendered_0004.jpg;B;", "write 'sound' for sound pipe"),
        ("rendered_0004.jpg;B;N/A", "write 'sound' for sound pipe"),
        ("rendered_0004.jpg;B;roots, crack", "a row of its own"),
        ("lost.jpg;B;roots", "cannot find the image 'lost.jpg'"),
        ("rendered_0002.jpg;B;roots", "contradicts an earlier row"),
    ],
)
def test_a_wrong_row_is_named(table, row, cause):
    table.write_text(TABLE + row)
    with pytest.raises(DatasetError, match=f"line 7: .*{cause}"):
        read_dataset(table)


def test_a_name_that_a_mac_stored_is_found(table):
    (table.parent / "photos/rendered_0004.jpg").rename(table.with_name("Su\u0308d.jpg"))
    table.write_text(TABLE + "S\u00fcd.jpg;B;rupture", "utf-8")
    assert tags_of(read_dataset(table)) == [*SHOWN, ["rupture"]]


@pytest.mark.parametrize("to", ["yolo", "voc", "coco"])
def test_every_format_keeps_tags(table, tmp_path, to):
    write.write_dataset(read_dataset(table), tmp_path / "out", to)
    dataset = read_dataset(tmp_path / "out")
    assert (dataset.classes, tags_of(dataset)) == (("Roots", "crack", "rupture"), SHOWN)
    assert not any(len(frame.xyxy) for frame in dataset.frames)


def test_a_box_that_someone_draws_replaces_its_tag(table, tmp_path):
    write.write_dataset(read_dataset(table), tmp_path / "out")
    with (tmp_path / "out/labels/all/rendered_0001.txt").open("a") as labels:
        labels.write("1 0.5 0.5 0.2 0.2\n")
    dataset = read_dataset(tmp_path / "out")
    assert (dataset.frames[1].class_ids.tolist(), tags_of(dataset)[1]) == ([1], ["Roots"])


def test_several_datasets_train_as_one(boxed, table):
    dataset = read_datasets([boxed, table, boxed / "."])
    assert dataset.classes == ("obstacle", "roots", "crack", "rupture")
    train, val = dataset.split("train"), dataset.split("val")
    assert [(frame.part, frame.unknown) for frame in train] == [
        *[("boxed", {2, 3})] * 5,
        *[("stills", {0})] * 4,
    ]
    assert train[5].tags == ({1},)
    assert {len(frame.unknown) for frame in val if not frame.shown} == {0}


def test_a_held_back_frame_that_another_dataset_trains_on_is_refused(boxed):
    (table := boxed / "log.csv").write_text("image,class,split\nval/rendered_0007.jpg,roots,train")
    with pytest.raises(DatasetError, match=r"0007\.jpg is a 'val' frame, and also a 'train' frame"):
        read_datasets([boxed, table])
