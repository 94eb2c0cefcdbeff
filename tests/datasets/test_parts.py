import pytest

from sewerlens.core.errors import DatasetError
from sewerlens.datasets import write
from sewerlens.datasets.augment import Expansion, augment_dataset
from sewerlens.datasets.classes import combine
from sewerlens.datasets.read import read_dataset
from support.datasets import write_dataset

PARTS = 'old:\n  files: ["*_0000.jpg", "val/*"]\n  boxes: [Tree roots]\n'


@pytest.fixture
def folder(tmp_path):
    return write_dataset(tmp_path / "in", ["obstacle", "roots"], 3, 1, size=(32, 24))


def unknown(dataset):
    return [sorted(dataset.classes[at] for at in frame.unknown) for frame in dataset.frames]


@pytest.mark.parametrize(
    "text",
    [PARTS, "\ufeff" + PARTS.replace("\n", "\r\n"), PARTS.replace('"val/*"', r"val\*.JPG")],
)
def test_a_part_says_which_classes_it_boxes(folder, text):
    (folder / "parts.yaml").write_bytes(text.encode())
    for location in (folder, folder / "data.yaml"):
        dataset = read_dataset(location)
        assert unknown(dataset) == [["obstacle"], [], [], ["obstacle"]]
        assert [frame.part for frame in dataset.frames] == ["old", "", "", "old"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected each part's name"),
        ("old: [a]", "takes `files`"),
        ("old: {files: a, boxs: [roots]}", "takes `files`"),
        ("old: {files: '*', boxes: }", "must be a list of names"),
        ("old:\n  files: *.jpg", "not valid YAML"),
        ("old: {files: '*', boxes: [rots]}", "boxes 'rots', which is not one"),
        ("a: {files: '*'}\nb: {files: 'val/*'}", "is in both 'a' and 'b'"),
    ],
)
def test_a_wrong_list_of_parts_names_the_cause(folder, text, cause):
    (folder / "parts.yaml").write_text(text)
    with pytest.raises(DatasetError, match=cause):
        read_dataset(folder)


def test_an_image_that_label_studio_renamed_stays_in_its_part(folder):
    (folder / "parts.yaml").write_text("old: {files: rendered_0001.jpg, boxes: [roots]}")
    for path in list(folder.glob("*/train/rendered_0001.*")):
        path.rename(path.with_name(f"059a99c9__{path.name}"))
    assert unknown(read_dataset(folder)) == [["obstacle"], [], [], []]


def test_a_part_that_holds_no_frame_is_named(folder):
    (folder / "parts.yaml").write_text("old: {files: 'renderd_*', boxes: [roots]}")
    assert any("'old' matches no" in note for note in read_dataset(folder).notes)


@pytest.mark.parametrize("to", ["yolo", "voc", "coco"])
def test_parts_survive_a_conversion(folder, tmp_path, to):
    (folder / "parts.yaml").write_text(PARTS)
    dataset = read_dataset(folder)
    write.write_dataset(dataset, tmp_path / "out", to)
    assert unknown(read_dataset(tmp_path / "out")) == unknown(dataset)


def test_a_mosaic_of_a_partly_labelled_frame_is_partly_labelled(folder, tmp_path):
    (folder / "parts.yaml").write_text(PARTS)
    made = augment_dataset(read_dataset(folder), tmp_path / "out", Expansion(size=32))
    assert all(frame.unknown == {0} for frame in made.frames if "0000" in frame.path.name)


def test_in_combined_datasets_each_lacks_what_it_did_not_list(folder, tmp_path):
    other = write_dataset(tmp_path / "other", ["deposit", "roots"], 2, 1, size=(32, 24))
    first, second = read_dataset(folder), read_dataset(other)
    both = combine([first, second])
    assert both.classes == ("obstacle", "roots", "deposit")
    assert unknown(both) == [["deposit"]] * 3 + [["obstacle"]] * 2 + [["deposit"], ["obstacle"]]

    def names(dataset):
        return {f.path: [dataset.classes[at] for at in f.class_ids] for f in dataset.frames}

    assert names(both) == names(first) | names(second)
