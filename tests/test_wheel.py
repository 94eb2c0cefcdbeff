import subprocess
import sys
import zipfile

from sewerlens.core.bundle import STARTER, Bundle
from support.commands import ROOT


def test_the_wheel_holds_the_starter_and_states_its_licence(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    manifest = Bundle.open(tmp_path / "sewerlens/starter").manifest
    assert manifest.model_id in (tmp_path / "sewerlens/starter/MODEL_CARD.md").read_text()
    metadata = next(tmp_path.glob("*.dist-info/METADATA")).read_text()
    assert f"License-Expression: Apache-2.0 AND {manifest.provenance.licence}" in metadata


def test_the_starter_keeps_the_tree_small():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) <= 25_000_000
