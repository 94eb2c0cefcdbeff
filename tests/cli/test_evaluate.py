import json
import re

import pytest

from sewerlens.core.bundle import Bundle
from sewerlens.datasets.yolo import read_yolo
from sewerlens.detection.connect import serve_bundles
from support.commands import REAL_DATA, json_lines, needs_real_data, sewerlens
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


def test_frames_are_flagged_as_detect_would_whatever_their_classes(server, client, tmp_path):
    dataset = write_dataset(tmp_path / "in", ["obstacle"], 0, 8, size=(416, 312))
    (dataset / "data.yaml").write_text("val: images/val\nnames: [$rat$]")
    next(path for path in dataset.glob("labels/val/*") if path.read_text()).write_text("")
    frames = read_yolo(dataset).frames
    seen = [(len(frame.xyxy) > 0, len(client.detect(frame.path)) > 0) for frame in frames]
    out = tmp_path / "out"
    call = ["evaluate", dataset, "--server", server, "--out", out]

    result = json.loads(sewerlens(*call, "--json", "--min-score", 0.99).stdout)
    assert (result["map50"], result["classes"], result["not_scored"]) == (None, {}, ["$rat$"])
    assert result["flagged"] == {
        "defective_named": 0,
        "threshold": client.manifest.min_score,
        "defective": sum(defective for defective, _ in seen),
        "defective_flagged": seen.count((True, True)),
        "sound": sum(not defective for defective, _ in seen),
        "sound_flagged": seen.count((False, True)),
    }
    assert len(list(out.glob("false_alarms/*"))) == seen.count((False, True)) > 0

    (dataset / "data.yaml").write_text("val: images/val\nnames: [obstacle]")
    done = sewerlens(*call, "--threshold", 1, "--worst", 2)
    assert "1 (in use)" in done.stdout
    assert [len(list(out.glob(f"{name}/*"))) for name in ("misses", "false_alarms")] == [2, 0]
    assert {path.stem for path in out.glob("*.png")} == {"confusion", "flagged", "precision_recall"}
    assert json.loads((out / "evaluation.json").read_text())["curves"]["obstacle"]["recall"][-1] > 0


def test_several_models_are_each_measured_and_compared(tiny_bundle, tiny_dataset, tmp_path):
    with serve_bundles({"old": "starter", "new": tiny_bundle.folder}) as running:
        call = ["evaluate", tiny_dataset, "--server", running.address]
        call += ["--model-name=old", "--model-name=new"]
        table = sewerlens(*call).stdout
        old, new = json_lines(sewerlens(*call, "--json", "--out", tmp_path, "--worst=0").stdout)
    assert (old["model"], new["model_id"]) == ("old", tiny_bundle.manifest.model_id)
    assert old["model_id"] == Bundle.open().manifest.model_id
    assert re.search(rf"mean of 2 +{old['map50']:.3f} +{new['map50']:.3f}", table)
    assert json.loads((tmp_path / "old/evaluation.json").read_text())["model_id"] == old["model_id"]


@needs_real_data
def test_the_served_starter_is_as_accurate_as_its_card_says(server):
    call = ["evaluate", REAL_DATA / "pipe-defects", "--json", "--server", server]
    six = json.loads(sewerlens(*call, "--include", "0*.jpg").stdout)
    card = (Bundle.open().folder / "MODEL_CARD.md").read_text()
    claimed = re.search(r"Pipeline Defect Dataset \| (0\.\d+) ", card)[1]
    assert (six["precision"], six["frames"], len(six["classes"])) == ("int8", 300, 6)
    assert six["map50"] == pytest.approx(float(claimed), abs=0.005)
    assert six["map50"] >= 0.45
