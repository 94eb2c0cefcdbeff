"""The CPU pod's own init command, server arguments and probes, run against the real Triton."""

import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from tritonclient import grpc as triton

from sewerlens import AccessError, Client, Tls
from sewerlens.core.access import KEY_HEADER
from sewerlens.core.bundle import Bundle
from support.archives import tiny_video, write_sheet
from support.chart import free_port, render, run
from support.clusters import ended_afterwards
from support.commands import ROOT, csv_rows, terminate, wait_until
from support.networks import seeded_bundle
from support.pictures import jpeg
from support.pods import Node
from support.servers import make_certificate, refusal

SMALL = {"resources": {"requests": {"cpu": 1}}}
LOAD = {"enabled": True, "workers": 1, "users": 2}
ARCHIVE = {"enabled": True, "claim": "archive", "extraArgs": ["--surveys=videos/sheet.csv"]}
VOLUME = {"bundles": {"volume": {"persistentVolumeClaim": {"claimName": "bundles"}}}}


@pytest.fixture(scope="module")
def efe_ssd(tmp_path_factory):
    return seeded_bundle("efe-ssd", tmp_path_factory)


@pytest.fixture(scope="module")
def node(efe_ssd, tmp_path_factory):
    models = [
        {"name": "sewer_defects", "bundle": "starter"},
        {"name": "efe", "bundle": efe_ssd.folder.name, "modelId": efe_ssd.manifest.model_id},
    ]
    objects = render(models=models, loadTest=LOAD, archive=ARCHIVE, **SMALL, **VOLUME)
    node = Node(tmp_path_factory.mktemp("node"), objects, {"bundles": efe_ssd.folder.parent})
    with node.serving():
        node.key = node.secret("sewerlens-key", "key")
        yield node


def metrics_page(node):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(f"http://127.0.0.1:{node.ports['metrics']}/metrics").read().decode()


def test_efe_ssd_and_yolox_answer_side_by_side_with_the_key(node, efe_ssd):
    with Client(node.address, key=node.key) as yolox:
        assert yolox.manifest.family == "yolox"
        assert "obstacle" in yolox.detect(jpeg()).labels
    with Client(node.address, "efe", key=node.key) as client:
        found = client.detect(jpeg(), min_score=0)
    assert len(found) > 0
    assert found.model_id == efe_ssd.manifest.model_id
    status, output = node.run(node.objects["Pod/sewerlens-test"]["spec"])
    assert status == 0
    assert f"efe answers, with model {found.model_id}" in output


@pytest.mark.parametrize("key", [None, "not-the-key-of-this-release"])
def test_a_call_without_the_key_is_refused(node, key):
    with Client(node.address, key=key) as client, pytest.raises(AccessError, match="access key"):
        client.detect(jpeg())


def test_the_key_opens_no_control_api_and_there_is_no_http_port(node):
    with triton.InferenceServerClient(node.address) as client:
        for call in (
            client.get_model_repository_index,
            client.get_system_shared_memory_status,
            client.get_log_settings,
            client.get_trace_settings,
        ):
            with pytest.raises(triton.InferenceServerException, match="restricted"):
                call(headers={KEY_HEADER: node.key})
    sockets = psutil.Process(node.triton.pid).net_connections()
    assert {one.laddr.port for one in sockets if one.status == "LISTEN"} == {*node.ports.values()}
    assert node.key not in (node.folder / "triton.log").read_text()


def test_every_metric_that_the_chart_names_is_served(node, tmp_path):
    objects = render("gpu", monitoring={"enabled": True}, autoscaling={"enabled": True})
    [dashboard] = map(json.loads, objects["ConfigMap/sewerlens-dashboard"]["data"].values())
    [group] = objects["PrometheusRule/sewerlens"]["spec"]["groups"]
    queries = [
        objects["ScaledObject/sewerlens"]["spec"]["triggers"][0]["metadata"]["query"],
        *(rule["expr"] for rule in group["rules"]),
        *(panel["targets"][0]["expr"] for panel in dashboard["panels"]),
    ]
    rules = [{"record": f"query{index}", "expr": query} for index, query in enumerate(queries)]
    (tmp_path / "rules").write_text(json.dumps({"groups": [group, {"name": "a", "rules": rules}]}))
    run("promtool", "check", "rules", tmp_path / "rules")

    with Client(node.address, key=node.key) as client:
        client.detect(jpeg())
    page = metrics_page(node)
    selectors = set(re.findall(r"(\w+)\{(.*?)\}", "\n".join(queries)))
    assert len(selectors) > 10
    for metric, matchers in selectors:
        if metric == "up" or metric.startswith("nv_gpu_"):  # Prometheus itself records `up`.
            continue
        series = [
            dict(re.findall(r'(\w+)="(.*?)"', labels))
            for labels in re.findall(rf"^{metric}\{{(.*)\}}", page, re.MULTILINE)
        ]
        for label, sign, pattern in re.findall(r'(\w+)([=!])~"(.*?)"', matchers):
            series = [
                one for one in series if bool(re.fullmatch(pattern, one[label])) == (sign == "=")
            ]
        assert series, f"{metric}{{{matchers}}}"


def test_the_load_tests_master_and_worker_run_against_the_pod(node):
    (node.folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    port = free_port()

    def play(role, *options):
        pod = node.objects[f"Job/sewerlens-load-{role}-1"]["spec"]["template"]["spec"]
        [container] = pod["containers"]
        return node.start(pod, container, [*container["command"], *options])

    def answered():
        """As the master has heard, which is some seconds after the worker."""
        table = node.folder / "load_stats.csv"
        found = table.exists() and re.search(r",Aggregated,(\d+),", table.read_text())
        return int(found[1]) if found else 0

    bind = ("--master-bind-host=127.0.0.1", f"--master-bind-port={port}")
    with (
        play("master", *bind, "--csv=load") as master,
        play("worker", "--master-host=127.0.0.1", f"--master-port={port}") as worker,
    ):
        try:
            wait_until(lambda: answered() > 20)
        finally:
            endings = [terminate(worker), terminate(master)]
    assert None not in endings, "SIGTERM did not end Locust"
    report = endings[1]
    requests, failures = re.search(r"Aggregated +(\d+) +(\d+)", report).groups()
    assert (int(requests) > 0, int(failures)) == (True, 0), report


def test_the_archives_scheduler_worker_and_run_work_with_the_pod_over_tls(node, tmp_path):
    tiny_video(tmp_path / "videos/1.mp4", 1)
    write_sheet(tmp_path / "videos", {"1": "P1"})
    node.stored["archive"], port = tmp_path, free_port()

    def pod_of(name):
        return node.objects[name]["spec"]["template"]["spec"]

    def on_loopback(pod):
        words = pod["containers"][0]["command"]
        return [word.replace("sewerlens-archive:8786", f"127.0.0.1:{port}") for word in words]

    def start(role, *options):
        pod = pod_of(f"Deployment/sewerlens-archive-{role}")
        command = [*on_loopback(pod), "--host=127.0.0.1", *options]
        return ended_afterwards(
            node.start(pod, pod["containers"][0], command, stdout=log, process_group=0)
        )

    job = pod_of("Job/sewerlens-archive-1")
    with (
        (tmp_path / "dask.log").open("w") as log,
        start("scheduler", f"--port={port}", "--dashboard-address=127.0.0.1:0", "--no-dashboard"),
        start("worker"),
    ):
        assert node.run(job, job["initContainers"][0])[0] == 0
        status, output = node.run(job, command=on_loopback(job))
        # The scheduler speaks first, but not to a caller without the certificate.
        caller = ssl.create_default_context(
            cafile=node.secret_folder("sewerlens-archive") / "ca.crt"
        )
        caller.check_hostname = False
        with (
            caller.wrap_socket(socket.create_connection(("127.0.0.1", port))) as connection,
            suppress(ssl.SSLError, ConnectionError),
        ):
            assert connection.recv(1) == b""
    assert status == 0, output
    assert [row["label"] for row in csv_rows(tmp_path / "reports/observations.csv")] == ["obstacle"]
    assert node.key not in output + (tmp_path / "dask.log").read_text()


def test_probes_pass_in_a_busy_pod_and_fail_once_a_stage_hangs(node):
    with Client(node.address, "efe", key=node.key) as client, ThreadPoolExecutor() as pool:
        busy = pool.submit(lambda: [node.probe("readiness"), node.probe("liveness")])
        image = jpeg()
        frames = (image for _ in iter(busy.done, True))
        assert all(result.error is None for result in client.detect_many(frames, in_flight=4))
        assert [status for status, _ in busy.result()] == [0, 0]
    time.sleep(1)  # A stage that is frozen while it hands an answer over ends itself on waking.
    stage = psutil.Process(node.triton.pid).children()[0]
    stage.suspend()
    try:
        wait_until(lambda: "is hung:" in node.probe("liveness")[1])
        assert node.probe("liveness")[0] == 1
    finally:
        stage.resume()
    wait_until(lambda: node.probe("readiness")[0] == 0)


def test_mutual_tls_admits_only_the_authoritys_clients_and_a_dead_stage_fails_probes(tmp_path):
    make_certificate(tmp_path, "ca")
    make_certificate(tmp_path, "stranger")
    stored = {name: tmp_path / name for name in ("server", "client", "access")}
    for name, folder in stored.items():
        make_certificate(tmp_path, name, "ca")
        folder.mkdir()
        shutil.copy(tmp_path / "ca.crt", folder)
        for part in ("crt", "key"):
            shutil.copy(tmp_path / f"{name}.{part}", folder / f"tls.{part}")
    key = "made/by+openssl:rand,base64=="
    (stored["access"] / "key").write_text(f"{key}\n")
    tls = {"secret": "server", "mutual": True, "clientSecret": "client"}
    objects = render(tls=tls, auth={"existingSecret": "access"}, **SMALL)

    def signed(name):
        return Tls(tmp_path / "ca.crt", tmp_path / f"{name}.crt", tmp_path / f"{name}.key")

    with Node(tmp_path, objects, stored).serving() as node:
        with Client(node.address, key=key, tls=signed("client")) as client:
            assert "obstacle" in client.detect(jpeg()).labels
        assert node.run(objects["Pod/sewerlens-test"]["spec"])[0] == 0
        for refused in (None, Tls(tmp_path / "ca.crt"), signed("stranger")):
            cause = refusal(node.address, key=key, tls=refused)
            assert re.search("TLS|certificate|unavailable", cause)
        assert node.probe("liveness")[0] == 0
        os.kill(psutil.Process(node.triton.pid).children()[0].pid, signal.SIGKILL)
        wait_until(lambda: "is dead" in node.probe("liveness")[1])
        assert node.probe("readiness")[0] == 1


def test_a_bundle_other_than_the_pinned_one_stops_the_pod(tmp_path):
    models = [{"name": "a", "bundle": "starter", "modelId": "0123456789abcdef"}]
    node = Node(tmp_path, render(models=models))
    status, output = node.run(node.server_pod, node.server_pod["initContainers"][0])
    assert status == 1
    assert f"is model {Bundle.open().manifest.model_id}, not the pinned 0123456789abcdef" in output
    assert not (tmp_path / "repository" / "models").exists()


@pytest.mark.parametrize("key", ["", "\n", "short"])
def test_triton_does_not_start_without_a_real_key(tmp_path, key):
    environment = Node(tmp_path).environment | {"SEWERLENS_KEY": key}
    done = subprocess.run("sewerlens-triton", env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "at least 16" in done.stderr


def test_the_images_own_check_passes(tmp_path):
    node = Node(tmp_path)
    command = [ROOT / "helm" / "check_image.sh", str(node.ports["grpc"])]
    done = subprocess.run(command, env=node.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "sewer_defects answers" in done.stdout
    (tmp_path / "numpy.py").touch()
    environment = node.environment | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "hides the pinned NumPy" in done.stderr) == (1, True)


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]])
def test_compose_is_valid_wants_a_key_and_stays_on_loopback(files):
    arguments = [*(f"--file={ROOT / 'helm' / name}" for name in files), "config", "--format=json"]
    assert "SEWERLENS_KEY" in run("docker-compose", *arguments, env={}, check=False).stderr
    done = run("docker-compose", *arguments, env={"SEWERLENS_KEY": "a" * 16})
    ports = json.loads(done.stdout)["services"]["triton"]["ports"]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
