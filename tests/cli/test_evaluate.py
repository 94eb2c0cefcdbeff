import json

import pytest

from sewerlens.core.bundle import Bundle
from support.commands import REAL_DATA, needs_real_data, sewerlens
from support.datasets import write_dataset


def test_classes_are_matched_by_name(server, tmp_path):
    dataset = write_dataset(tmp_path, ["rat", "roots", "obstacle"], 0, 12, size=(416, 312))
    config = dataset / "data.yaml"
    config.write_text(config.read_text().replace("roots", "Tree Roots"))
    result = json.loads(sewerlens("evaluate", dataset, "--json", "--server", server).stdout)
    assert (list(result["classes"]), result["not_scored"]) == (["obstacle", "roots"], ["rat"])
    assert result["map50"] > 0.5

    next(dataset.glob("images/val/*")).write_bytes(b"")
    done = sewerlens("evaluate", dataset, "--server", server)
    assert (done.returncode, done.stdout) == (1, "")
    assert "image is empty" in done.stderr


@needs_real_data
def test_the_served_starter_is_as_accurate_as_it_claims(server):
    call = ["evaluate", REAL_DATA / "pipe-defects", "--json", "--server", server]
    whole, six = (
        json.loads(sewerlens(*call, "--include", only).stdout) for only in ("*", "0*.jpg")
    )
    assert whole["map50"] == pytest.approx(Bundle.open().manifest.accuracy["int8"].map50, abs=0.005)
    assert (six["precision"], six["frames"], len(six["classes"])) == ("int8", 300, 6)
    assert six["map50"] >= 0.45
