"""The benchmarks still run and report. Their figures are not judged here."""

import json
import subprocess
import sys

from support.commands import ROOT


def benchmark(script, *arguments):
    command = [sys.executable, ROOT / "benchmarks" / script, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_side_by_side_writes_its_table_and_plot(tmp_path):
    options = ("--rows", "starter", "--rounds", 2, "--seconds", 0.3)
    text = benchmark("side_by_side.py", *options, "--out", tmp_path, "--cache", tmp_path)
    [race] = json.loads((tmp_path / "results.json").read_text())
    ours, bare = race["entries"]
    assert (len(ours["rates"]), len(bare["rates"])) == (2, 2)
    assert list(ours["stages"]) == ["preprocess", "network", "nms"]
    assert min(*ours["stages"].values(), *(one["value"] for one in race["figures"])) > 0
    assert f"| {sum(ours['rates']) / 2:.1f} |" in text
    assert (tmp_path / "throughput.png").read_bytes().startswith(b"\x89PNG")
