"""The files that the manual's examples start from. Each is made once, if a page names it."""

import os
import re
import shutil
from contextlib import chdir, nullcontext
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from sewerlens import inspect
from sewerlens.detection.connect import serve_bundles
from sewerlens.video.reader import VideoReader
from support import reviews
from support.chart import tool
from support.commands import ROOT, sewerlens
from support.datasets import write_dataset
from support.manual import Reader
from support.pictures import jpeg

SAMPLES = {
    "survey.mp4": "demo_video",
    "frame.jpg": "demo_frame",
    "report": "demo_report",
    "survey.mp4.review.json": "demo_review",
    "videos": "videos",
    "old-surveys": "old_surveys",
    "our-frames": "labelled_frames",
    "clients": "client_programs",
}


@pytest.fixture
def reader(request, server, tmp_path, monkeypatch):
    """In an empty folder, with the shared Triton in the place of each new one for the starter."""

    def provide(example):
        if example.startswith("grpcurl"):
            monkeypatch.setenv("PATH", str(Path(tool("grpcurl")).parent), prepend=os.pathsep)
        inputs = re.sub(r"--out \S+|^sewerlens demo .*", "", example)
        names = re.findall(r"(?<![\w./-])[\w.-]+", inputs)
        if "survey.mp4.review.json" in names:
            names.append("report")
        for name in names:
            if name in SAMPLES and not Path(name).exists():
                sample = request.getfixturevalue(SAMPLES[name])
                (shutil.copytree if sample.is_dir() else shutil.copy)(sample, name)

    def serve(folders, precision=None, *arguments, **options):
        if folders == {"sewer_defects": "starter"} and not precision:
            return nullcontext(SimpleNamespace(address=server))
        return serve_bundles(folders, precision, *arguments, **options)

    monkeypatch.setattr("sewerlens.detection.connect.serve_bundles", serve)
    monkeypatch.chdir(tmp_path)
    return Reader(server, provide)


@pytest.fixture(scope="session")
def demo_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "survey.mp4"
    assert sewerlens("demo", path).returncode == 0
    return path


@pytest.fixture(scope="session")
def demo_frame(demo_video):
    """The roots, as the camera nears them."""
    with VideoReader(demo_video) as video:
        frame = next(frame for frame in video.frames(1) if frame.time >= 2)
    cv2.imwrite(path := demo_video.with_name("frame.jpg"), frame.pixels)
    return path


@pytest.fixture(scope="session")
def _demo_survey(demo_video, client):
    with chdir(demo_video.parent):
        [outcome] = inspect(demo_video.name, "report", client)
    return outcome.survey


@pytest.fixture(scope="session")
def demo_report(demo_video, _demo_survey):
    return demo_video.with_name("report")


@pytest.fixture(scope="session")
def demo_review(demo_video, _demo_survey):
    accepted = (reviews.decisions(found, verdict="accepted") for found in _demo_survey.observations)
    return reviews.save(demo_video.with_name("saved.json"), _demo_survey, *accepted)


@pytest.fixture(scope="session")
def videos(short_video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    shutil.copy(short_video, folder / "0412.mp4")
    return folder


@pytest.fixture(scope="session")
def old_surveys(videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    shutil.copytree(videos, folder / "2019")
    (folder / "logos").mkdir()
    (folder / "logos/city.jpg").write_bytes(jpeg())
    return folder


@pytest.fixture(scope="session")
def labelled_frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    return write_dataset(folder, ["obstacle", "roots"], 12, 8, size=(320, 240))


@pytest.fixture(scope="session")
def client_programs():
    return ROOT / "clients"
