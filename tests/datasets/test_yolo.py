import numpy as np
import pytest

from sewerlens.core.errors import DatasetError
from sewerlens.datasets.loading import check_images
from sewerlens.datasets.yolo import read_yolo
from support.pictures import jpeg

IMAGE = jpeg(size=(64, 48))
ROW = "1 0.5 0.5 0.5 0.25\n"
CONFIG = "val: images/val\nnames: [roots, deposit]\n"


def make(folder, label=ROW, config=CONFIG, images="images/val", labels="labels/val"):
    for name in (images, labels):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / images / "a.1.jpg").write_bytes(IMAGE)
    if label is not None:
        (folder / labels / "a.1.txt").write_bytes(label.encode())
    (folder / "data.yaml").write_bytes(config.encode())
    return folder


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"label": "\ufeff\r\n1\t0.5 0.5  0.5 0.25 \r\n\r\n"},
        {"label": "1.0 .5 5e-1 0.5 0.25"},
        {"label": ROW + ROW},
        {"label": "1 0.25 0.375 0.75 0.4 0.6 0.625"},
        {"label": "1 0.5 0.5 0.5 0.25 7"},
        {"label": "1 0.5 0.5 0.5 0.25 0.4 0.4 0.6 0.6", "config": CONFIG + "kpt_shape: [2, 2]"},
        {"label": "1 0.5 0.5 0.5 0.25 0.4 0.4 1 0 0 0 3", "config": CONFIG + "kpt_shape: [2, 3]"},
        {"config": "\ufeffval: images\\val\r\nnames:\r\n  1: deposit\r\n  0: roots\r\n"},
        {"config": "path: /gone/away\ntest: ../gone\n" + CONFIG},
        {"config": "valid: [images/val]\nnames: [roots, deposit]"},
        {"labels": "images/val"},
        {
            "config": "val: ../valid/images\nnc: 2\nnames: ['roots', 'deposit']",
            "images": "valid/images",
            "labels": "valid/labels",
        },
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, variant):
    dataset = read_yolo(make(tmp_path, **variant))
    [frame] = dataset.split("val")
    assert dataset.classes == ("roots", "deposit")
    assert frame.class_ids.tolist() == [1]
    np.testing.assert_allclose(frame.xyxy, [[0.25, 0.375, 0.75, 0.625]])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2 0.5 0.5 0.1 0.1", "class id 2"),
        ("0.5 0.5 0.5 0.1 0.1", "class id 0.5"),
        ("0 0.5 0.5 -0.1 0.1", "reversed"),
        ("0 120 80 30 30", "fractions"),
        ("0 0,5 0,5 0,1 0,1", "decimal point"),
        ("0 nan 0.5 0.1 0.1", "not a number"),
        ("0 0.5 0.5 0.1", "found 4 values"),
        ("0 0.5 0.5 0.1 0.1 0.87", "ends in a score"),
        ("0 0.5 0.5 0.1 0.1 0.87 1", "a score and a track id"),
        ("0 0.5 0.5 0.1 0.1 0.87 12", "a score and a track id"),
        ("0 0.5 0.5 0.1 0.1 0.5 0.5 2 0.5 0.5 1", "kpt_shape"),
    ],
)
def test_a_wrong_row_is_named_by_file_and_line(tmp_path, row, cause):
    with pytest.raises(DatasetError, match=rf"a\.1\.txt, line 2: .*{cause}"):
        read_yolo(make(tmp_path, ROW + row))


@pytest.mark.parametrize("above", ["", "./", "data/", "/gone/away/", "D:\\labelling\\"])
def test_a_list_of_images_may_name_folders_above_the_dataset(tmp_path, above):
    make(tmp_path, config="path: .\nValidation: Validation.txt\nnames: [roots, deposit]")
    (tmp_path / "Validation.txt").write_text(f"{above}images/val/a.1.jpg\n")
    [frame] = read_yolo(tmp_path).split("val")
    assert (frame.path, frame.class_ids.tolist()) == (tmp_path / "images/val/a.1.jpg", [1])
    (tmp_path / "Validation.txt").write_text(f"{above}images/train/a.1.jpg\n")
    with pytest.raises(DatasetError, match=r"Validation\.txt: cannot find the image"):
        read_yolo(tmp_path)


def test_an_empty_label_file_is_sound_pipe_but_a_missing_one_is_not(tmp_path):
    assert read_yolo(make(tmp_path / "a", "")).split("val")[0].xyxy.shape == (0, 4)
    unlabelled = read_yolo(make(tmp_path / "b", None))
    assert unlabelled.splits["val"] == []
    assert "1 image(s) with no label file" in unlabelled.notes[0]


def test_small_slips_are_corrected_and_counted(tmp_path):
    dataset = read_yolo(make(tmp_path, "0 0.95 0.5 0.2 0.2\n0 0.5 0.5 0 0.2"))
    np.testing.assert_allclose(dataset.split("val")[0].xyxy, [[0.85, 0.4, 1, 0.6]])
    assert [note.split(" box")[0] for note in dataset.notes] == [
        "val: clipped 1",
        "val: left out 1",
    ]


def test_class_names_stay_text(tmp_path):
    assert read_yolo(make(tmp_path, config="val: images/val\nnames: [no, 01]")).classes == (
        "no",
        "01",
    )


@pytest.mark.parametrize(
    ("config", "cause"),
    [("val: gone\nnames: [a, b]", "cannot find 'gone'"), ("val: x", "`names`"), ("a: [", "YAML")],
)
def test_a_wrong_config_names_the_cause(tmp_path, config, cause):
    with pytest.raises(DatasetError, match=cause):
        read_yolo(make(tmp_path, config=config))


def test_an_unreadable_image_is_named(tmp_path):
    (make(tmp_path) / "images/val/a.1.jpg").write_bytes(IMAGE[:-200])
    with pytest.raises(DatasetError, match=r"a\.1\.jpg: JPEG is cut short"):
        check_images(read_yolo(tmp_path).split("val"))
