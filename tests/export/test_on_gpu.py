"""The real TensorRT path: `make test-gpu`. The last test also needs NVIDIA's Triton image."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from sewerlens import Client
from sewerlens.core.bundle import Bundle
from sewerlens.exporting.gpu.target import TensorRt
from sewerlens.exporting.repository import export_repository
from support.chart import free_port, is_open
from support.commands import ROOT, sewerlens, wait_until
from support.networks import seeded_bundle
from support.pictures import DEFECTS, jpeg

# Once they are asked for, a missing GPU fails them.
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(
        not os.getenv("SEWERLENS_TEST_GPU"), reason="needs an NVIDIA GPU: `make test-gpu`"
    ),
]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("plans")


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("network", ["starter", "yolox-s", "efe-ssd"])
def test_a_plan_builds_passes_its_check_and_is_reused(
    cache, network, precision, tmp_path_factory, tmp_path
):
    if network != "starter":
        pytest.importorskip("torch")
    bundle = Bundle.open() if network == "starter" else seeded_bundle(network, tmp_path_factory)
    said = []
    for _ in range(2):
        target = TensorRt.on_this_gpu(cache, say=said.append)
        export_repository({"a": bundle}, tmp_path, precision, target=target)
    assert [line.split()[0] for line in said] == ["Building", "Checking"]
    assert json.loads((tmp_path / "a_network/1/plan.json").read_text())["precision"] == precision


@pytest.mark.parametrize("options", [[], ["--cuda-graphs"]], ids=["plain", "cuda-graphs"])
def test_triton_gives_each_frame_its_own_result_as_a_cpu_does(cache, options, tmp_path):
    if not shutil.which("tritonserver"):
        pytest.skip("needs NVIDIA's Triton image, for its TensorRT backend")
    gpu = ["--target=tensorrt", "--cache", cache, *options]
    assert sewerlens("export", "gpu=starter", *gpu, "--out", tmp_path / "gpu").returncode == 0
    cpu = ["--precision=fp32", "--cores=2"]
    assert sewerlens("export", "cpu=starter", *cpu, "--out", tmp_path / "cpu").returncode == 0
    port, key = free_port(), "a-key-for-this-test"
    command = [ROOT / "helm/start_triton.py", "--grpc-address=127.0.0.1", f"--grpc-port={port}"]
    command += ["--allow-metrics=false", *(f"--model-repository={one}" for one in ("cpu", "gpu"))]
    settings = {"SEWERLENS_KEY": key, "HOSTNAME": f"test-{port}"}
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings) as triton:
        try:
            wait_until(lambda: triton.poll() is not None or is_open(port), 300)
            address, images = f"127.0.0.1:{port}", [*map(jpeg, DEFECTS)]
            with Client(address, "cpu", key=key) as client:
                expected = {image: client.detect(image, 0.01) for image in images}
            # Runs of one frame show a stale buffer, and the numbers in flight vary the batches.
            frames = [image for image in images for _ in range(5)] * 10
            with Client(address, "gpu", key=key) as client:
                for in_flight in (1, 3, 48):
                    for result in client.detect_many(frames, 0.01, in_flight):
                        found, wanted = result.detections, expected[result.source]
                        assert found.scores[0] == pytest.approx(wanted.scores[0], abs=0.03)
                        assert np.abs(found.xyxy - wanted.xyxy[0]).max(axis=1).min() < 8
        finally:
            triton.terminate()
