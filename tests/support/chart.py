"""Helm and the chart, and the other programs that `make tools` installs."""

import json
import os
import shutil
import socket
import subprocess

import pytest
import yaml

from support.commands import ROOT

CHART = ROOT / "helm" / "sewerlens"
NAMESPACE = "sewers"


def tool(name):
    path = shutil.which(name, path=ROOT / ".tools" / "bin") or shutil.which(name)
    if not path:
        (pytest.fail if os.getenv("CI") else pytest.skip)(f"no {name}; `make tools` installs it")
    return path


def run(name, *arguments, check=True, **options):
    command = [tool(name), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def with_values(flavour, values):
    """Helm's arguments for the chart with one of its values files, and these values on top."""
    values = {"image": {"repository": "example.test/sewerlens"}} | values
    return [CHART, "-f", CHART / f"values-{flavour}.yaml", "--set-json", json.dumps(values)]


def render(flavour="cpu", **values):
    """The chart's objects, by kind and name."""
    done = run("helm", "template", "sewerlens", "-n", NAMESPACE, *with_values(flavour, values))
    objects = filter(None, yaml.safe_load_all(done.stdout))
    return {f"{one['kind']}/{one['metadata']['name']}": one for one in objects}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
