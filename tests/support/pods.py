"""Runs a rendered pod's own commands on this machine, in a kubelet's place."""

import base64
import os
import re
import secrets
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from sewerlens.serving.embedded.wheel import TritonWheel
from support.chart import free_port, is_open
from support.commands import ROOT, wait_until


class Node:
    """Has the image's programs on its PATH. Volumes are folders, and all ports are on loopback.

    Args:
        objects: The rendered chart.
        stored: What the cluster holds besides: each Secret's or claim's folder, by name.
    """

    def __init__(self, folder, objects=(), stored=()):
        self.folder, self.objects, self.stored = folder, dict(objects), dict(stored)
        self.ports = {"grpc": free_port(), "metrics": free_port()}
        self.address = f"localhost:{self.ports['grpc']}"
        wheel = TritonWheel.find()
        wheel.link_backends(folder / "backends")
        last_options = [
            f"--backend-directory={folder / 'backends'}",
            *(f"--{name}-address=127.0.0.1" for name in self.ports),
            *(f"--{name}-port={port}" for name, port in self.ports.items()),
        ]
        programs = folder / "bin"
        programs.mkdir()
        (programs / "sewerlens-triton").symlink_to(ROOT / "helm" / "start_triton.py")
        (programs / "tritonserver").write_text(
            f'#!/bin/sh\nexec {shlex.quote(str(wheel.binary))} "$@" {shlex.join(last_options)}\n'
        )
        (programs / "tritonserver").chmod(0o755)
        self.environment = wheel.environment() | {"HOSTNAME": f"test-{secrets.token_hex(4)}"}
        self.environment["PATH"] = f"{programs}:{self.environment['PATH']}"

    def secret(self, name, key):
        if name in self.stored:
            return (self.stored[name] / key).read_text()
        return base64.b64decode(self.objects[f"Secret/{name}"]["data"][key]).decode()

    def secret_folder(self, name):
        if name not in self.stored:
            (folder := self.folder / name).mkdir()
            for key in self.objects[f"Secret/{name}"]["data"]:
                (folder / key).write_text(self.secret(name, key))
            self.stored[name] = folder
        return self.stored[name]

    def start(self, pod, container, command=None, **options):
        """Start a container, or another command inside it."""
        mounts = {
            mount["mountPath"]: self._volume(pod, mount["name"])
            for mount in container["volumeMounts"]
        }
        variables = {one["name"]: self._value(one, container) for one in container["env"]}

        def translate(text):
            text = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)
            text = re.sub(r"[\w.-]+\.svc:8001", self.address, text)
            return re.sub(r"(?<![^=])/\w+", lambda found: str(mounts[found[0]]), text)

        command = command or [*container["command"], *container.get("args", [])]
        paths = {one["name"]: translate(one["value"]) for one in container["env"] if "value" in one}
        return subprocess.Popen(
            [*map(translate, command)],
            env=self.environment | variables | paths,
            cwd=mounts.get(container.get("workingDir"), self.folder),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options,
        )

    def run(self, pod, container=None, command=None):
        """The exit status and output of a container; by default the pod's first."""
        with self.start(pod, container or pod["containers"][0], command) as process:
            output = process.communicate(timeout=300)[0]
        return process.returncode, output

    @property
    def server_pod(self):
        return self.objects["Deployment/sewerlens"]["spec"]["template"]["spec"]

    def probe(self, kind):
        command = self.server_pod["containers"][0][f"{kind}Probe"]["exec"]["command"]
        return self.run(self.server_pod, command=command)

    @contextmanager
    def serving(self):
        """Run the init container, and then Triton until its startup probe passes."""
        pod = self.server_pod
        status, output = self.run(pod, pod["initContainers"][0])
        assert status == 0, output
        [container] = pod["containers"]
        log = self.folder / "triton.log"
        with log.open("w") as file:
            self.triton = self.start(pod, container, stdout=file, process_group=0)
        try:
            port = self.ports[container["startupProbe"]["tcpSocket"]["port"]]
            wait_until(lambda: self.triton.poll() is not None or is_open(port), 300)
            assert self.triton.poll() is None, log.read_text()
            yield self
        finally:
            if self.triton.poll() is None:
                os.killpg(self.triton.pid, signal.SIGKILL)
            self.triton.wait()
            for region in Path("/dev/shm").glob(f"triton-{self.environment['HOSTNAME']}-*"):
                region.unlink()

    def _volume(self, pod, name):
        [volume] = (one for one in pod["volumes"] if one["name"] == name)
        if "secret" in volume:
            return self.secret_folder(volume["secret"]["secretName"])
        if "persistentVolumeClaim" in volume:
            return self.stored[volume["persistentVolumeClaim"]["claimName"]]
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def _value(self, variable, container):
        source = variable.get("valueFrom", {})
        if "secretKeyRef" in source:
            return self.secret(**source["secretKeyRef"])
        if "resourceFieldRef" in source:
            group, resource = source["resourceFieldRef"]["resource"].split(".")
            return str(container["resources"][group][resource])
        return variable["value"]
