import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from threading import Event

from tritonclient import grpc as triton

from sewerlens import Client
from support.commands import ROOT, wait_until
from support.pictures import jpeg
from support.servers import FlaggedServer, name_server

HOSTS = ("127.0.0.1", "127.0.0.2")


def test_replicas_of_a_name_share_the_load_and_restart_without_loss(repository, tmp_path):
    image, port, done = jpeg(size=(320, 240)), 0, Event()

    def answered(host):
        with triton.InferenceServerClient(f"{host}:{port}") as replica:
            [model] = replica.get_inference_statistics("sewer_defects").model_stats
        return model.inference_stats.success.count

    def least_share(load):
        before = [answered(host) for host in HOSTS]
        load()
        counts = [answered(host) - earlier for host, earlier in zip(HOSTS, before, strict=True)]
        return min(counts) / sum(counts)

    with ExitStack() as stack:
        replicas = {host: stack.enter_context(ExitStack()) for host in HOSTS}

        def start(host):
            server = FlaggedServer(repository, host=host, port=port)
            return int(replicas[host].enter_context(server).address.split(":")[1])

        for host in HOSTS:
            port = start(host)
        name = f"dns://{stack.enter_context(name_server(*HOSTS))}/sewerlens.test:{port}"
        client = stack.enter_context(Client(name))
        expected = client.detect(image).to_dict()
        wait_until(lambda: client.detect(image) is not None and all(map(answered, HOSTS)))
        assert least_share(lambda: list(client.detect_many([image] * 100))) >= 0.4

        (tmp_path / "a.jpg").write_bytes(image)
        for script in sorted(ROOT.glob("clients/*_example.py")):
            command = [sys.executable, script, name, *[tmp_path / "a.jpg"] * 60]
            run = partial(subprocess.run, command, check=True, capture_output=True, timeout=120)
            assert least_share(run) >= 0.4, script

        def load():
            images = (image for _ in iter(lambda: done.wait(pause), True))
            return [one.detections.to_dict() for one in client.detect_many(images, in_flight=3)]

        pause = 0
        results = stack.enter_context(ThreadPoolExecutor()).submit(load)
        stack.callback(done.set)
        for host in HOSTS:
            replicas[host].close()
            pause = 0.1  # Flat out, the load would take the cores that the start needs.
            start(host)
            pause = 0
            wait_until(lambda host=host: results.done() or answered(host) > 10)
        done.set()
        assert len(results.result()) > 20
        assert all(one == expected for one in results.result())
