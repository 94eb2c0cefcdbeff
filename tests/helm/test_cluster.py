"""The chart against a real API server. It has no kubelet or controllers, so no pod starts."""

import json
import secrets
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack, suppress

import pytest
import yaml

from support.chart import CHART, NAMESPACE, free_port, run, tool, with_values
from support.commands import wait_until
from support.servers import make_certificate

EVERYTHING = {
    "models": [
        {"name": "sewer_defects", "bundle": "starter"},
        {"name": "blockages", "bundle": "blockages/2027", "modelId": "0123456789012345"},
    ],
    "bundles": {"volume": {"persistentVolumeClaim": {"claimName": "bundles"}}},
    "planCache": {"storageClass": "shared"},
    "tls": {"secret": "server", "mutual": True, "clientSecret": "client", "serverName": "a.test"},
    "loadBalancer": {"enabled": True, "sourceRanges": ["192.0.2.0/24"]},
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
    "autoscaling": {"enabled": True},
    "loadTest": {"enabled": True},
    "archive": {"enabled": True, "claim": "archive", "groups": [2000]},
    "podLabels": {"team": "water"},
    "runtimeClassName": "nvidia",
}
# Stand-ins for the operators' definitions: they register the kinds, and check no field.
CUSTOM_KINDS = [
    ("monitoring.coreos.com", "v1", "ServiceMonitor"),
    ("monitoring.coreos.com", "v1", "PrometheusRule"),
    ("keda.sh", "v1alpha1", "ScaledObject"),
]


class Cluster:
    def __init__(self, folder):
        self.config = folder / "kubeconfig"

    def call(self, program, *arguments, **options):
        cache = ["--cache-dir", self.config.parent] if program == "kubectl" else []
        place = ["--kubeconfig", self.config, "-n", NAMESPACE, *cache]
        return run(program, *place, *arguments, **options)

    def get(self, *what):
        return json.loads(self.call("kubectl", "get", *what, "-o", "json").stdout)

    def create(self, objects, *arguments, check=True):
        text = "\n".join(map(json.dumps, objects))
        return self.call("kubectl", "create", "-f-", *arguments, input=text, check=check)

    def admits(self, *pods):
        """Only pods are checked against the level; a Deployment would merely get a warning."""
        trials = (described("v1", "Pod", "trial", spec=pod) for pod in pods)
        return self.create(trials, "--dry-run=server", check=False)


def described(version, kind, name, labels=None, **fields):
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": version, "kind": kind, "metadata": metadata} | fields


def is_ready(address, authority):
    """Asked from this process, since a kubectl for each try would slow the server's start."""
    trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=authority))
    with suppress(OSError):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
        return direct.open(f"{address}/readyz").read() == b"ok"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    cluster = Cluster(folder)
    store, peer, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
    make_certificate(folder, "ca")
    make_certificate(folder, "server", "ca")
    run("openssl", "genrsa", "-out", folder / "accounts.key")
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    server = {"server": f"https://localhost:{port}", "certificate-authority": "ca.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster.config.write_text(json.dumps(config))
    cluster.config.chmod(0o600)
    commands = {
        "etcd": f"--listen-client-urls={store} --advertise-client-urls={store}"
        f" --listen-peer-urls=http://127.0.0.1:{peer}",
        "kube-apiserver": f"--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}"
        " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens"
        " --authorization-mode=RBAC --tls-cert-file=server.crt --tls-private-key-file=server.key"
        " --service-account-issuer=test --service-account-key-file=accounts.key"
        " --service-account-signing-key-file=accounts.key --service-cluster-ip-range=10.0.0.0/24",
    }
    with ExitStack() as stack:
        for name, flags in commands.items():
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            process = subprocess.Popen([tool(name), *flags.split()], cwd=folder, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_until(lambda: is_ready(server["server"], folder / "ca.crt"))
        level = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        objects = [
            described("v1", "Namespace", NAMESPACE, level),
            described("v1", "ServiceAccount", "default"),
            described("node.k8s.io/v1", "RuntimeClass", "nvidia", handler="nvidia"),
        ]
        for group, version, kind in CUSTOM_KINDS:
            names = {"kind": kind, "plural": f"{kind.lower()}s"}
            schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
            served = {"served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
            spec = {"group": group, "names": names, "scope": "Namespaced"}
            spec["versions"] = [served | {"name": version}]
            definition = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
            objects.append(described(*definition, f"{names['plural']}.{group}", spec=spec))
        cluster.create(objects)
        cluster.call("kubectl", "wait", "--for=condition=Established", "crd", "--all")
        yield cluster


def test_the_namespace_refuses_an_unrestricted_pod(cluster):
    refusal = cluster.admits({"containers": [{"name": "root", "image": "example.test/any"}]})
    assert 'violates PodSecurity "restricted' in refusal.stderr


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["plain", "everything"])
@pytest.mark.parametrize("flavour", ["cpu", "gpu"])
def test_the_chart_passes_a_strict_lint(flavour, values):
    run("helm", "lint", "--strict", *with_values(flavour, values))


@pytest.mark.parametrize("flavour", ["cpu", "gpu"])
def test_install_upgrade_and_rollback_keep_the_key_and_the_restricted_level(cluster, flavour):
    name = f"sewerlens-{flavour}"

    def helm(*arguments):
        assert "PodSecurity" not in cluster.call("helm", *arguments).stderr
        workloads = cluster.get("deployments,jobs", "-l", f"app.kubernetes.io/instance={name}")
        pods = [one["spec"]["template"]["spec"] for one in workloads["items"]]
        pods.append(yaml.safe_load(cluster.call("helm", "get", "hooks", name).stdout)["spec"])
        admitted = cluster.admits(*pods)
        assert (admitted.stderr, admitted.stdout.count("created")) == ("", len(pods))
        for pod in pods:
            for container in pod["containers"] + pod.get("initContainers", []):
                assert container["securityContext"]["readOnlyRootFilesystem"]
        return workloads["items"][0]["spec"], cluster.get("secret", f"{name}-key")["data"]["key"]

    first, key = helm("install", name, *with_values(flavour, {}))
    second, upgraded_key = helm("upgrade", name, *with_values(flavour, EVERYTHING))
    assert "blockages=/bundles/blockages/2027" in json.dumps(second)
    assert helm("rollback", name) == (first, key)
    assert upgraded_key == key


def test_an_upgrade_keeps_dasks_certificate_and_starts_a_new_run(cluster):
    certificates = []
    for revision, values in (
        (1, with_values("cpu", {"archive": EVERYTHING["archive"]})),
        (2, [CHART, "--reset-then-reuse-values", "--set=archive.workers=8"]),
    ):
        cluster.call("helm", "upgrade", "--install", "sewerlens", *values)
        cluster.get("job", f"sewerlens-archive-{revision}")
        certificates.append(cluster.get("secret", "sewerlens-archive")["data"])
    assert certificates[0] == certificates[1]
