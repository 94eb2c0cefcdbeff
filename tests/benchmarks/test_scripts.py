"""The benchmarks still run and report. Their figures are not judged here."""

import json
import shutil
import subprocess
import sys

from sewerlens.datasets.yolo import read_yolo
from sewerlens.detection.connect import connect
from support.commands import ROOT


def benchmark(script, *arguments):
    command = [sys.executable, ROOT / "benchmarks" / script, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_side_by_side_times_peers_that_do_the_same_job(tiny_bundle, tiny_dataset, tmp_path):
    frames = tmp_path / "frames"
    frames.mkdir()
    paths = [frame.path for frame in read_yolo(tiny_dataset).split("train")]
    with connect(model=tiny_bundle.folder) as client:
        shutil.copy(max(paths, key=lambda path: client.detect(path).scores.max(initial=0)), frames)

    options = ("--yolox-s", tiny_bundle.folder, "--rows", "paper", "textbook")
    options += ("--rounds", 2, "--seconds", 0.2, "--out", tmp_path, "--cache", tmp_path)
    text = benchmark("side_by_side.py", frames, *options)
    [race] = json.loads((tmp_path / "results.json").read_text())
    ours, singly, worst, bare, *peers = race["entries"]
    for entry in (ours, *peers):
        assert len(entry["rates"]) == 2
        stages = ["pipeline"] if entry is ours else ["preprocess", "network", "nms"]
        assert min(entry["stages"][stage] for stage in stages) > 0
    # The peers suppress boxes before clipping them to the image, so they may keep more.
    paper, textbook = (peer["boxes"] for peer in peers)
    assert min(ours["boxes"], paper) >= 1
    assert paper == textbook
    assert worst["boxes"] > singly["boxes"] == ours["boxes"]
    assert min(*bare["rates"], *(one["value"] for one in race["figures"])) > 0
    assert f"| {sum(ours['rates']) / 2:.1f} |" in text
    assert (tmp_path / "throughput.png").read_bytes().startswith(b"\x89PNG")
