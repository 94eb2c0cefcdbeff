import shutil
import subprocess
import sys

import numpy as np
import pytest

from support.commands import ROOT, json_lines
from support.pictures import jpeg


@pytest.mark.parametrize("name", ["tritonclient", "grpcio", "asyncio"])
def test_a_copied_client_gets_the_same_answer(server, client, tmp_path, name):
    script = shutil.copytree(ROOT / "clients", tmp_path / "copy") / f"{name}_example.py"
    (script.parent / "sewerlens.py").write_text("raise SystemExit('the package was imported')")
    for file, data in {"a.jpg": jpeg(), "bad.jpg": b"no", "sound.jpg": jpeg(None)}.items():
        (tmp_path / file).write_bytes(data)
    command = [sys.executable, script, server, "a.jpg", "bad.jpg", "gone.jpg", "sound.jpg"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    good, bad, gone, sound = json_lines(done.stdout)
    expected = client.detect(jpeg())
    named = [(row["label"], row["code"], row["kind"]) for row in good["detections"]]
    assert named == [("obstacle", "BBE", "defect")]
    assert np.array_equal([one["box"] for one in good["detections"]], expected.xyxy)
    assert "not a readable" in bad["error"]
    assert "No such file" in gone["error"]
    assert (sound["detections"], done.returncode) == ([], 1)
