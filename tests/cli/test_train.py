import subprocess

from PIL import Image

from sewerlens.core.bundle import Bundle
from sewerlens.training.checkpoint import load_checkpoint
from sewerlens.training.train import checkpoint_for
from support.commands import COMMAND, json_lines, sewerlens, wait_until
from support.datasets import write_dataset


def test_a_killed_fine_tuning_resumes_and_ends_in_a_bundle_that_serves(tiny_bundle, tmp_path):
    dataset = write_dataset(tmp_path / "data", ["roots", "rät", "obstacle"], 16, 6)
    out = tmp_path / "tuned"
    call = [
        "train",
        dataset,
        "--from",
        tiny_bundle.folder,
        "--epochs=20",
        "--batch-size=8",
        "--out",
        out,
    ]
    with subprocess.Popen([*COMMAND, *call], stderr=subprocess.DEVNULL) as first:
        try:
            wait_until(checkpoint_for(out).exists)
        finally:
            first.kill()
    assert 0 < load_checkpoint(checkpoint_for(out))[0].steps < 40
    assert not out.exists()
    with Image.open(tmp_path / "tuned.batches.png") as batches:
        assert batches.entropy() > 5

    done = sewerlens(*call)
    assert done.returncode == 0, done.stderr
    assert done.stderr.startswith(
        "Keeping the classes that the dataset lacks: open_joint\nResuming"
    )
    assert done.stdout.startswith("Packed")
    assert "the one that it began from. It misses or misnames" in done.stdout
    manifest = Bundle.open(out).manifest
    assert [(one.label, one.code) for one in manifest.classes] == [
        ("roots", "BBA"),
        ("rät", ""),
        ("obstacle", "BBE"),
        ("open_joint", "BAJ"),
    ]
    assert manifest.provenance == tiny_bundle.manifest.provenance
    served = sewerlens("detect", dataset / "images/val", "--model", out, "--json", "--min-score=0")
    labels = {one["label"] for line in json_lines(served.stdout) for one in line["detections"]}
    assert labels == set(manifest.labels)

    again = sewerlens("pack", checkpoint_for(out), dataset)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)
