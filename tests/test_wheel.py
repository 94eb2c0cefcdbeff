import os
import subprocess
import sys
import zipfile

import pytest

from sewerlens.core.bundle import PACKAGED, Bundle
from sewerlens.survey.records import Survey
from support.commands import ROOT
from support.surveys import SHORT

EXTRAS = ("survey", "evaluate", "stages")
UV = (sys.executable, "-m", "uv")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def wheel(tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT)
    return next(tmp_path.glob("*.whl"))


def test_the_wheel_holds_the_packaged_models_and_states_their_licence(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    metadata = next(tmp_path.glob("*.dist-info/METADATA")).read_text()
    for name in PACKAGED:
        manifest = Bundle.open(tmp_path / "sewerlens" / name).manifest
        assert manifest.model_id in (tmp_path / "sewerlens" / name / "MODEL_CARD.md").read_text()
        assert f"License-Expression: Apache-2.0 AND {manifest.provenance.licence}" in metadata


def test_the_packaged_models_keep_the_tree_small():
    files = [file for name in PACKAGED for file in Bundle.open(name).folder.iterdir()]
    assert sum(file.stat().st_size for file in files) <= 40_000_000


@pytest.mark.installs
@pytest.mark.parametrize(
    ("python", "resolution"),
    [(ROOT / ".tools/newest/bin/python", "highest"), ("3.11", "lowest-direct")],
    ids=["newest", "oldest"],
)
def test_the_wheel_works_at_both_ends_of_its_bounds(wheel, server, python, resolution, tmp_path):
    programs = tmp_path / "venv" / "bin"
    # uv takes only a project's own dependencies as direct, and to it a wheel is not a project.
    wanted = ["-r", ROOT / "pyproject.toml", *(f"--extra={name}" for name in EXTRAS)]
    install = [*UV, "pip", "install", "--python", programs / "python"]
    run(*UV, "venv", "--python", python, programs.parent)
    run(*install, f"--resolution={resolution}", *wanted)
    run(*install, f"{wheel}[{','.join(EXTRAS)}]", "pytest-xdist", "hypothesis", "psutil")

    SHORT.write(tmp_path / "a.mp4")
    call = ["inspect", "a.mp4", "--out=report", "--server", server]
    assert "obstacle" in run(programs / "sewerlens", *call, cwd=tmp_path)
    assert Survey.load(tmp_path / "report").findings[0].distance is not None
    tests = ["client/test_client.py", "client/test_async_client.py"]
    tests += ["video/test_reader.py", "video/test_live.py"]
    environment = os.environ | {"SEWERLENS_TEST_SERVER": server}
    run(programs / "pytest", "-q", *tests, cwd=ROOT / "tests", env=environment)


@pytest.mark.installs
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_isolated_install_inspects_with_each_packaged_model(source, request, tmp_path):
    if source == "wheel":
        wanted = f"{request.getfixturevalue('wheel')}[server]"
    else:
        commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
        wanted = f"sewerlens[server] @ git+{ROOT.as_uri()}@{commit}"
    places = {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin", "XDG_CACHE_HOME": "cache"}
    environment = os.environ | {name: str(tmp_path / place) for name, place in places.items()}
    environment["UV_CACHE_DIR"] = run(*UV, "cache", "dir").strip()
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each stage would compile its libraries.
    run(*UV, "tool", "install", "--python", sys.executable, wanted, env=environment)

    call = ["bin/sewerlens", "train", "frames", "--out=model"]
    advice = subprocess.run(call, cwd=tmp_path, env=environment, capture_output=True, text=True)
    python = tmp_path / "tools/sewerlens/bin/python"
    assert f'run: uv pip install --python {python} "sewerlens[train]"' in advice.stderr

    SHORT.write(tmp_path / "a.mp4")
    for name in PACKAGED:
        call = ["bin/sewerlens", "inspect", "a.mp4", "--model", name, "--out", f"{name}-report"]
        run(*call, cwd=tmp_path, env=environment)
        survey = Survey.load(tmp_path / f"{name}-report")
        assert [model.model_id for model in survey.models] == [Bundle.open(name).manifest.model_id]
        assert "obstacle" in [found.label for found in survey.findings if found.distance]
