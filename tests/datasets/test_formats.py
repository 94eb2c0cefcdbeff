import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from sewerlens.core.errors import DatasetError, UsageError
from sewerlens.datasets.dataset import CROWD, DIFFICULT, PLAIN, Dataset, Frame
from sewerlens.datasets.read import read_dataset
from sewerlens.datasets.write import write_dataset
from support.pictures import encode, jpeg

IMAGE = jpeg(size=(64, 48))


def xml(name="roots", box=(16, 18, 48, 30), size=(64, 48), extra="", filename="a.jpg"):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    return (
        f"<annotation><filename>{filename}</filename>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"<object><name>{name}</name>{extra}\n<bndbox>"
        + "".join(f"<{tag}>{value}</{tag}>" for tag, value in corners)
        + "</bndbox></object></annotation>"
    )


def coco(category=1, file_name="a.jpg", size=(64, 48), parents=(), **annotation):
    fields = {"id": 9, "image_id": 0, "category_id": category, "bbox": [16, 18, 32, 12]}
    return json.dumps(
        {
            "images": [{"id": 0, "file_name": file_name, "width": size[0], "height": size[1]}],
            "annotations": [fields | annotation],
            "categories": [*parents, {"id": category, "name": "roots", "supercategory": "pipes"}],
        }
    )


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def beside(labels):
    return {"val/a.jpg": IMAGE, "val/a.xml" if "<" in labels else "val/a.json": labels}


def turned_jpeg():
    exif = Image.Exif()
    exif[274] = 6
    return encode(np.zeros((64, 48, 3), np.uint8), exif=exif)


DEVKIT = {"VOC2007/JPEGImages/a.jpg": IMAGE, "VOC2007/Annotations/a.xml": xml()}
TURNED = "<attributes><attribute><name>rotation</name><value>{}</value></attribute></attributes>"
PROJECT = {"id": 0, "name": "pipes", "supercategory": "none"}


@pytest.mark.parametrize(
    "files",
    [
        beside(xml()),
        beside("\ufeff\r\n<?xml version='1.0'?>\r\n" + xml(name="\r\n\troots ")),
        beside(xml(box=("16.0", " 18", "4.8e1", 30.0), size=(0, 0))),
        beside(xml(box=(32, 36, 96, 60), size=(128, 96))),
        beside(xml(filename="C:\\old\\renamed.png")),
        beside(xml()) | {"val/a.jpg": turned_jpeg()},
        beside(xml()) | {"val/._a.xml": b"\0\5", "notes.xml": "<notes/>", "meta.yaml": "a: b"},
        {"valid/images/A.JPG": IMAGE, "valid/annotations/a.xml": xml()},
        {"JPEGImages/a.jpg": IMAGE, "Annotations/val/a.xml": xml()},
        DEVKIT | {"VOC2007/ImageSets/Main/val.txt": "\ufeffa \r\n\r\n"},
        DEVKIT | {"VOC2007/ImageSets/Main/val.txt": "a", "VOC2007/SegmentationClass/a.png": IMAGE},
        DEVKIT | {f"VOC2007/ImageSets/Main/{name}.txt": "a.jpg" for name in ("val", "trainval")},
        beside(coco(category=0)),
        beside("\ufeff" + coco(category=90, size=(0, 0), image_id="0")),
        beside(coco(parents=[PROJECT])),
        beside(coco(file_name="D:\\frames\\a.jpg")),
        beside(coco(bbox=[], segmentation=[[16, 18, 48, 20, 30, 30]])),
        beside(xml(box=(26, 8, 38, 40), extra=TURNED.format(90.0))),
        beside(xml(extra=TURNED.format(0.0))),
        beside(coco(bbox=[26, 8, 12, 32], attributes={"occluded": False, "rotation": 270.0})),
        beside(coco(segmentation={"counts": []}, attributes={"rotation": 30})),
        {"val2017/a.jpg": IMAGE, "train2017/a.jpg": b"", "annotations/val2017.json": coco()},
        {"images/a.jpg": IMAGE, "annotations/instances_valid.json": coco(file_name="images/a.jpg")},
        {"val/a.jpg": IMAGE, "val/a.txt": "0 .5 .5 .5 .25", "val/classes.txt": "roots\r\n"},
    ],
)
def test_every_layout_gives_the_same_dataset(tmp_path, files):
    dataset = read_dataset(make(tmp_path, files))
    [frame] = dataset.frames
    assert (dataset.classes, dataset.split("val")) == (("roots",), [frame])
    assert (frame.class_ids.tolist(), frame.kinds.tolist()) == ([0], [PLAIN])
    np.testing.assert_allclose(frame.xyxy, [[0.25, 0.375, 0.75, 0.625]])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (beside(xml(box=(48, 18, 16, 30))), r"a\.xml, line 3: the box is reversed"),
        (beside(xml(box=(16, 18, 480, 30))), "line 3: the box is outside"),
        (beside(xml(box=(0.2, 0.3, 0.7, 0.6))), "not fractions"),
        (beside(xml(box=("16,5", 18, 48, 30))), "decimal point"),
        (beside(xml(box=("", 18, 48, 30))), "no <xmin>"),
        (beside(xml(size=(48, 64))), "given as 48x64, but the upright image is 64x48"),
        (beside(xml()[:-20]), "not valid XML"),
        (beside(xml()) | {"classes.txt": "grease"}, "line 3: the class 'roots' is not in"),
        (beside(xml()) | {"val/a.jpg": b"text"}, r"a\.jpg: not a readable"),
        (beside(xml()) | {"val/b.xml": xml()}, "labels the same image"),
        ({"train/a.jpg": IMAGE, "val/a.xml": xml()}, "cannot find the image 'a.jpg'"),
        (beside(xml()) | {"val/b.jpg": IMAGE, "val/b.txt": "0 .5 .5 .1 .1"}, "need a classes.txt"),
        (beside(xml(box=(48, 18, 16, 30), extra=TURNED.format(80))), "reversed"),
        (beside(coco(attributes={"rotation": "left"})), "degrees for the rotation"),
        (beside(coco(category_id=5)), r"a\.json, image 'a\.jpg': annotation 9: class id 5"),
        (beside(coco(bbox=[48, 18, -32, 12])), "annotation 9: the box is reversed"),
        (beside(coco(bbox=[1, 2, 3])), "expected a `bbox`"),
        (beside(coco(image_id=4)), "no image has id 4"),
        (beside(coco(image_id=None)), "has no `image_id`"),
        (beside(coco()[:-9]), "not valid JSON"),
        ({"a.jpg": IMAGE}, "no data.yaml, classes.txt, VOC XML or COCO JSON"),
    ],
)
def test_a_fault_is_named(tmp_path, files, cause):
    with pytest.raises(DatasetError, match=cause):
        read_dataset(make(tmp_path, files))


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (xml(box=(16, 18, 66, 30), extra="<difficult>1</difficult>"), DIFFICULT),
        (coco(bbox=[16, 18, 50, 12], iscrowd=1), CROWD),
    ],
)
def test_marks_are_kept_and_slips_are_counted(tmp_path, labels, kind):
    dataset = read_dataset(make(tmp_path, beside(labels) | {"val/b.jpg": IMAGE}))
    [frame] = dataset.frames
    assert (frame.kinds.tolist(), frame.xyxy[0, 2]) == ([kind], 1)
    assert [note[:15] for note in dataset.notes] == ["val: clipped 1 ", "val: left out 1"]


def test_a_turned_box_gives_the_box_around_it(tmp_path):
    labels = coco(bbox=[22, 19, 20, 10], attributes={"rotation": 30})
    [frame] = read_dataset(make(tmp_path, beside(labels))).frames
    np.testing.assert_allclose(frame.xyxy_in(64, 48), [[20.84, 14.67, 43.16, 33.33]], atol=0.01)


@pytest.mark.parametrize("formats", ["txt txt xml", "txt xml xml", "txt txt both", "xml xml both"])
@pytest.mark.parametrize("config", [{}, {"data.yaml": "val: val\nnames: [grease, roots]"}])
def test_a_folder_with_labels_in_two_formats_loses_none(tmp_path, formats, config):
    files = {"val/classes.txt": "grease\nroots"} | config
    for stem, kind in enumerate(formats.split()):
        files[f"val/{stem}.jpg"] = IMAGE
        files |= {f"val/{stem}.txt": "1 .5 .5 .5 .25"} if kind != "xml" else {}
        files |= {f"val/{stem}.xml": xml()} if kind != "txt" else {}
    dataset = read_dataset(make(tmp_path, files))
    assert [frame.class_ids.tolist() for frame in dataset.split("val")] == [[1]] * 3
    np.testing.assert_allclose(
        [frame.xyxy for frame in dataset.frames], [[[0.25, 0.375, 0.75, 0.625]]] * 3
    )
    assert ["both XML and TXT" in note for note in dataset.notes] == [True] * formats.count("both")


def test_voc_classes_do_not_depend_on_the_splits_read(tmp_path):
    others = {f"test/{stem}.jpg": IMAGE for stem in "ab"}
    others |= {"test/a.xml": xml("Grease"), "test/b.xml": xml("grease")}
    dataset = read_dataset(make(tmp_path, beside(xml()) | others))
    assert (dataset.classes, dataset.frames[0].class_ids.tolist()) == (("Grease", "roots"), [1])


def test_one_coco_file_is_a_dataset_with_no_splits(tmp_path):
    make(tmp_path, {"images/a.jpg": IMAGE, "annotations/result.json": coco()})
    dataset = read_dataset(tmp_path / "annotations/result.json")
    assert len(dataset.split("all")) == 1
    with pytest.raises(DatasetError, match="dataset split"):
        dataset.split("train")


@pytest.fixture
def awkward(tmp_path):
    """Equal file names, names that are not plain words, sound pipe, and every kind of box."""
    names = ("train/a.jpg", "val/a.jpg", "val/管 & é.png")
    source = make(tmp_path / "source", dict.fromkeys(names, IMAGE))
    xyxy = np.array([[0.1, 0.2, 0.5, 0.9], [0, 0, 1, 1], [0.3, 0.3, 0.4, 0.4]], np.float32)
    boxes = (xyxy, np.array([2, 0, 2]), np.array([PLAIN, DIFFICULT, CROWD]))
    train, *val = (Frame(source / name, *boxes) for name in names)
    val[0] = Frame(val[0].path, xyxy[:0], np.zeros(0, np.int32))
    return Dataset(source, ("no", "unused", "<tree> roots"), {"train": [train], "val": val})


@pytest.mark.parametrize(
    ("to", "kinds"), [("yolo", [0, 0, 0]), ("voc", [0, 1, 1]), ("coco", [0, 1, 2])]
)
@pytest.mark.parametrize("divided", [True, False])
def test_what_is_written_reads_back(awkward, tmp_path, to, kinds, divided):
    dataset = awkward if divided else replace(awkward, splits={"all": awkward.frames})
    notes = write_dataset(dataset, tmp_path / "out", to)
    again = read_dataset(tmp_path / "out")
    assert (again.classes, again.notes, bool(notes)) == (dataset.classes, [], to != "coco")
    for split, frames in dataset.splits.items():
        pairs = (
            sorted(some, key=lambda one: len(one.xyxy)) for some in (frames, again.split(split))
        )
        for frame, copy in zip(*pairs, strict=True):
            np.testing.assert_allclose(copy.xyxy, frame.xyxy, atol=2e-4)
            assert copy.class_ids.tolist() == frame.class_ids.tolist()
            assert copy.kinds.tolist() == kinds[: len(frame.kinds)]


def test_pycocotools_opens_what_is_written(awkward, tmp_path):
    write_dataset(awkward, tmp_path / "out", "coco")
    written = COCO(tmp_path / "out/annotations/instances_train.json")
    assert written.anns[1]["bbox"] == [6.4, 9.6, 25.6, 33.6]
    assert written.anns[1]["segmentation"] == []


def test_writing_never_touches_what_exists(awkward, tmp_path):
    for out in (awkward.source, awkward.source / "inside"):
        with pytest.raises(UsageError):
            write_dataset(awkward, out)
    awkward.frames[-1].path.write_bytes(b"")
    with pytest.raises(DatasetError, match="empty"):
        write_dataset(awkward, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [awkward.source]
