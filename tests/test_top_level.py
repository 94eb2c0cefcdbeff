import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import sewerlens
from support import commands
from support.datasets import write_dataset


def test_importing_the_package_loads_no_library():
    script = "import sys, sewerlens; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"grpc", "numpy", "PIL", "pydantic", "torch"} & set(loaded)


def test_no_public_name_is_hidden_once_a_subpackage_is_imported():
    modules = {path.stem for path in Path(sewerlens.__file__).parent.glob("*.py")}
    packages = {path.parent.name for path in Path(sewerlens.__file__).parent.glob("*/*.py")}
    assert not (modules | packages) & set(sewerlens.__all__)
    assert not any(isinstance(getattr(sewerlens, name), ModuleType) for name in sewerlens.__all__)


def test_evaluate_gives_the_commands_figures(client, tmp_path):
    dataset = write_dataset(tmp_path, ["rat", "obstacle"], 0, 4, size=(416, 312))
    messages = []
    result = sewerlens.evaluate(str(dataset), client, on_message=messages.append)
    call = ["evaluate", dataset, "--json", "--server", client.server]
    printed = json.loads(commands.sewerlens(*call).stdout)
    assert json.loads(json.dumps(result.to_dict())) == printed
    assert (result.map50, vars(result.flagged)) == (printed["map50"], printed["flagged"])
    assert result.to_records() == [{"label": "obstacle", **printed["classes"]["obstacle"]}]
    assert messages == ["No AP, since the model has no such class: rat"]


def test_export_takes_bundles_by_name(tmp_path):
    models = {"pipes": sewerlens.Bundle.open()}
    out = sewerlens.export(models, str(tmp_path / "out"), precision="fp32")
    assert (out / "pipes/config.pbtxt").is_file()


@pytest.mark.parametrize(
    ("job", "arguments", "options", "message"),
    [
        ("export", ["starter", "out"], {"target": "gpu"}, "cpu or tensorrt"),
        ("export", ["starter", "out"], {"precision": "INT8"}, "must be one of"),
        ("evaluate", ["frames"], {"threshold": 23}, "threshold must be from 0 to 1"),
        ("train", ["frames", "out", "starter"], {"epoch": 3}, "epoch: "),
        ("train", ["frames", "out", "starter"], {"canvas": -32}, "canvas: "),
    ],
)
def test_a_wrong_call_writes_nothing(job, arguments, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sewerlens.UsageError, match=message):
        getattr(sewerlens, job)(*arguments, **options)
    assert not any(tmp_path.iterdir())
