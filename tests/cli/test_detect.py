import sys

import cv2
import numpy as np
import pytest

from support.commands import json_lines, sewerlens
from support.pictures import jpeg, view
from support.videos import write_video


@pytest.fixture
def folder(tmp_path):
    for name, data in {
        "in/a/1.jpg": jpeg(),
        "in/a/1.png": jpeg("roots"),
        "in/a/2.jpg": jpeg()[:9000],
        "in/a/3.mp4": b"not a video",
        "in/b é/1.jpg": jpeg(None),
        "in/Thumbs.db": b"",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    return tmp_path


def test_bad_files_get_a_line_each_and_the_rest_go_on(folder):
    done = sewerlens("detect", "in", "gone.jpg", "--json", cwd=folder, without=["torch"])
    lines = json_lines(done.stdout)
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "in/a/2.jpg: JPEG is cut short",
        "in/a/3.mp4: not a readable video, or cut short before its index",
        "gone.jpg: no such file or directory",
    ]
    assert ["error" in line for line in lines] == [False, False, True, True, False, True]
    assert list(lines[0]["detections"][0]) == ["label", "code", "kind", "score", "box"]
    assert lines[2] == {"source": "in/a/2.jpg", "error": "JPEG is cut short"}
    assert lines[4] == {"source": "in/b é/1.jpg", "width": 640, "height": 480, "detections": []}


def test_the_table_names_what_was_and_was_not_found(server, folder):
    done = sewerlens("detect", "in/a/1.jpg", "in/b é", "--server", server, cwd=folder)
    header, defect, sound = done.stdout.splitlines()
    assert (done.returncode, header.split()[0]) == (0, "source")
    assert defect.split()[:4] == ["in/a/1.jpg", "defect", "obstacle", "BBE"]
    assert sound.endswith("nothing found")
    assert "1 of 2 frames (looked for: deformation, " in done.stderr


def test_pictures_overwrite_neither_inputs_nor_each_other(server, folder):
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    for _ in range(2):
        sewerlens("detect", "in/a", "in/b é", "--out", "in/a", "--server", server, cwd=folder)
    new = sorted(path.name for path in folder.rglob("*.*") if path not in before)
    assert new == ["1-2.boxes.jpg", "1-3.boxes.jpg", "1.boxes.jpg"]
    assert all(path.read_bytes() == data for path, data in before.items())
    drawn = cv2.absdiff(cv2.imread(str(folder / "in/a/1.boxes.jpg")), view().pixels)
    assert 500 < (drawn.max(axis=2) > 60).sum() < 20000


def test_video_is_sampled_by_time_and_blank_frames_are_marked(server, tmp_path):
    pictures = [view(None).pixels, view().pixels, np.zeros((480, 640, 3), np.uint8)]
    video = write_video(tmp_path / "a.mp4", [one for one in pictures for _ in range(5)], rate=5)
    done = sewerlens("detect", video, "--json", "--fps", 1, "--out", tmp_path, "--server", server)
    rows = [(x["time"], bool(x["detections"]), "blank" in x) for x in json_lines(done.stdout)]
    assert rows == [(0, False, False), (1, True, False), (2, False, True)]
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["00001.000s.boxes.jpg"]


def test_the_thin_client_works_and_says_what_it_lacks(server, folder):
    thin = {"cwd": folder, "without": ["cv2", "av", "openvino", "onnx", "yaml", "loky", "torch"]}
    assert (
        sewerlens("detect", "in/a/1.jpg", "--out", "o", "--server", server, **thin).returncode == 0
    )
    for extra, call in {
        "server": ["detect", "in"],
        "survey": ["detect", "in/a/3.mp4", "--server", server],
        "train": ["train", "in", "--out", "x"],
    }.items():
        [line] = sewerlens(*call, **thin).stderr.splitlines()
        assert f'{sys.executable} -m pip install "sewerlens[{extra}]"' in line


@pytest.mark.parametrize(
    "call",
    [
        ["--min-score", "nan"],
        ["--server", "localhost"],
        ["--server", "localhost:1", "--model", "b"],
    ],
)
def test_a_wrong_call_exits_with_two(call):
    assert sewerlens("detect", "a.jpg", *call).returncode == 2


def test_an_empty_folder_is_not_a_success(server, tmp_path):
    done = sewerlens("detect", tmp_path, "--server", server)
    assert (done.returncode, done.stderr) == (
        1,
        f"{tmp_path}: no images or videos in this folder\n",
    )
