import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest
from tritonclient.grpc import InferenceServerException, InferInput

from sewerlens import Client, OverloadedError, ServerError, UnavailableError, connect
from sewerlens.client.channel import open_channel
from sewerlens.core.bundle import Bundle
from sewerlens.exporting.configs import stage_config
from sewerlens.exporting.repository import export_repository
from sewerlens.serving.embedded.server import EmbeddedServer
from sewerlens.serving.health import heartbeat
from sewerlens.serving.model_config import fit_to_cores
from support.commands import COMMAND, sewerlens, wait_until
from support.pictures import encode, jpeg


@pytest.fixture
def repository(tmp_path):
    export_repository({"sewer_defects": Bundle.open()}, tmp_path / "repository", "fp32", cores=64)
    return tmp_path / "repository"


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)]
)
def test_serve_prints_one_line_and_leaves_nothing(repository, tmp_path, stop, status):
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [
            "taskset",
            "-c",
            str(min(os.sched_getaffinity(0))),
            *COMMAND,
            "serve",
            repository,
            "--port=0",
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as serve:
        try:
            with Client(serve.stdout.readline().split()[-1]) as client:
                assert client.detect(jpeg()).image_size == (640, 480)
            family = psutil.Process(serve.pid).children(recursive=True)
            # Exported for 64 cores, but it may use one: two of the first stage, one of the others.
            assert sum(member.name().startswith("triton_python") for member in family) == 4
            sockets = [one for member in family for one in member.net_connections()]
            [listening] = [one.laddr.ip for one in sockets if one.status == "LISTEN"]
            assert listening.endswith("127.0.0.1")
            [work] = scratch.iterdir()
            assert list(Path("/dev/shm").glob(f"{work.name}*"))
        finally:
            serve.send_signal(stop)
        assert serve.stdout.read() == ""
    assert serve.returncode == status
    wait_until(lambda: not work.exists())
    assert not [member for member in family[1:] if member.is_running()]
    assert not list(Path("/dev/shm").glob(f"{work.name}*"))


def test_a_busy_port_is_one_line(repository):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = sewerlens("serve", repository, "--port", taken.getsockname()[1])
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "in use" in done.stderr


def test_a_stage_that_cannot_load_is_named(repository):
    (repository / "sewer_defects_network/1/network.onnx").write_bytes(b"broken")
    with pytest.raises(ServerError, match="sewer_defects_network"), EmbeddedServer(repository):
        pass


# A level's classes count only if its objectness reaches the threshold.
@pytest.mark.parametrize(("predictor", "min_score"), [("obj", None), ("cls", 0)])
def test_a_network_that_yields_nan_is_an_error(repository, predictor, min_score):
    path = repository / "sewer_defects_network/1/network.onnx"
    model = onnx.load(path)
    [bias] = [one for one in model.graph.initializer if f"{predictor}_preds.2.bias" in one.name]
    bias.raw_data = np.float32("nan").tobytes() + bias.raw_data[4:]
    onnx.save(model, path)
    with (
        EmbeddedServer(repository) as server,
        Client(server.address) as client,
        pytest.raises(ServerError, match="not finite"),
    ):
        client.detect(jpeg(), min_score)


def test_overload_is_refused_and_a_patient_client_waits_it_out(repository, tmp_path, monkeypatch):
    monkeypatch.setenv(heartbeat.STATE_DIR_VARIABLE, str(tmp_path))
    image = jpeg(size=(160, 120))
    with (
        EmbeddedServer(repository) as server,
        Client(server.address, timeout=600) as patient,
        Client(server.address, timeout=0.3) as hasty,
        ThreadPoolExecutor(200) as pool,
    ):
        expected = patient.detect(image).to_dict()

        def is_refused():
            try:
                hasty.detect(image)
            except UnavailableError as error:
                return isinstance(error, OverloadedError)

        # A pause makes the network as slow as need be, on any machine.
        statuses = list(heartbeat.read_statuses(tmp_path))
        network = [status.pid for status in statuses if "network" in status.name]
        count = 40 * sum("preprocess" in status.name for status in statuses)
        for pid in network:
            os.kill(pid, signal.SIGSTOP)
        answers = pool.map(patient.detect, [image] * count)
        wait_until(is_refused)
        for pid in network:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        assert [answer.to_dict() for answer in answers] == [expected] * count
    with pytest.raises(UnavailableError), Client(server.address, timeout=0.5) as client:
        client.detect(image)


def test_a_backlog_of_images_that_are_slow_to_decode_is_refused(server):
    def outcome(_):
        try:
            connection.infer("sewer_defects", [image])
        except InferenceServerException as error:
            return re.search("overloaded|cut short|$", str(error))[0]

    # It fails at its very end, so none reaches the network, and admission has nothing to refuse.
    slow = encode(np.zeros((3000, 3000, 3), np.uint8), "PNG")[:-100]
    image = InferInput("image", [1, 1], "BYTES").set_data_from_numpy(np.array([[slow]], object))
    with open_channel(server, None) as connection, ThreadPoolExecutor(200) as pool:
        assert set(pool.map(outcome, range(200))) == {"overloaded", "cut short"}


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("version", lambda package: "2.5.0", r'needs NumPy 1.*pip install "numpy<2"'),
        ("_NEWEST_PYTHON", (3, 10), r"needs Python 3\.11 or 3\.12.*--server"),
    ],
)
def test_an_environment_that_cannot_serve_is_told_the_cure(monkeypatch, name, value, cause):
    monkeypatch.setattr(f"sewerlens.serving.embedded.wheel.{name}", value)
    with pytest.raises(ServerError, match=cause), connect():
        pass


def test_no_code_in_a_bundle_is_run(tmp_path):
    bundle = shutil.copytree(Bundle.open().folder, tmp_path / "bundle")
    for name in ("model.py", "sitecustomize.py", "numpy.py"):
        (bundle / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with connect(model=bundle) as client:
        assert client.detect(jpeg())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("cores", "instances", "threads"), [(1, [2, 1, 1], 1), (2, [2, 2, 1], 1), (32, [8, 8, 4], 4)]
)
def test_stages_are_fitted_to_the_cores(cores, instances, threads):
    configs = [
        fit_to_cores(stage_config("a", stage, Bundle.open().manifest), cores)
        for stage in ("preprocess", "network", "nms")
    ]
    assert [config.instance_group[0].count for config in configs] == instances
    assert configs[1].parameters["threads"].string_value == str(threads)
