import pytest

from sewerlens.core.bundle import PACKAGED
from support.chart import render, run, with_values

VOLUME = {"bundles": {"volume": {"persistentVolumeClaim": {"claimName": "bundles"}}}}


def model(**fields):
    return {"models": [{"name": "a", "bundle": "a", "modelId": "0123456789abcdef"} | fields]}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {"repository": ""}}, "image.repository"),
        ({"replicaCount": 3}, "replicaCount"),
        ({"models": []}, "models"),
        ({"models": [{"name": "a", "bundle": "starter"}] * 2}, "two models are called a"),
        ({"models": [{"name": "a", "bundle": "a"}]} | VOLUME, "needs the modelId"),
        (model(), "needs bundles.volume"),
        (model(modelId=1234567890123456) | VOLUME, "modelId"),
        (model(bundle="../etc") | VOLUME, "bundle"),
        ({"precision": "fp16"}, "need target: tensorrt"),
        ({"tls": {"mutual": True}}, "tls.mutual needs"),
        ({"loadBalancer": {"enabled": True, "sourceRanges": ["192.0.2.0/24"]}}, "in the clear"),
        ({"loadBalancer": {"enabled": True}, "tls": {"secret": "a"}}, "needs sourceRanges"),
        ({"autoscaling": {"enabled": True}}, "needs monitoring"),
        ({"archive": {"enabled": True}}, "archive needs a claim"),
        ({"archive": {"reports": "/tmp/reports"}}, "reports"),
        ({"archive": {"modelNames": ["other"]}}, "not among the models"),
    ],
)
def test_wrong_or_unsafe_values_are_refused_with_the_cause(values, cause):
    done = run("helm", "template", *with_values("cpu", values), check=False)
    assert done.returncode != 0
    assert cause in done.stderr


@pytest.mark.parametrize("name", PACKAGED)
def test_a_packaged_model_needs_no_volume(name):
    done = run("helm", "template", *with_values("cpu", {"models": [{"name": "a", "bundle": name}]}))
    assert f'"a={name}"' in done.stdout


def test_a_gpu_rollout_needs_no_spare_gpu_and_drains_each_pod():
    deployment = render("gpu")["Deployment/sewerlens"]["spec"]
    pod = deployment["template"]["spec"]
    [export], [triton] = pod["initContainers"], pod["containers"]
    assert deployment["replicas"] == 2
    assert pod["nodeSelector"] == {"kubernetes.io/arch": "amd64"}
    assert deployment["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    assert export["resources"] == triton["resources"]
    assert triton["resources"]["limits"]["nvidia.com/gpu"] == 1
    options = dict(argument.split("=", 1) for argument in triton["args"])
    drain = int(triton["lifecycle"]["preStop"]["exec"]["command"][1])
    # gRPC adds up to a tenth to a connection's age, and cluster DNS caches for 30 s.
    assert drain > 1.1 * int(options["--grpc-max-connection-age"]) / 1000 + 30
    assert pod["terminationGracePeriodSeconds"] > drain + int(options["--exit-timeout-secs"])


def test_an_autoscaler_owns_the_replica_count():
    objects = render(autoscaling={"enabled": True}, monitoring={"enabled": True})
    assert "replicas" not in objects["Deployment/sewerlens"]["spec"]


def test_empty_peer_lists_admit_nobody_else():
    policy = render(networkPolicy={"clients": [], "scrapers": []})["NetworkPolicy/sewerlens"]
    [rule] = policy["spec"]["ingress"]
    [peer] = rule["from"]
    assert peer["podSelector"]["matchLabels"]["app.kubernetes.io/instance"] == "sewerlens"


def test_only_the_archives_own_pods_reach_dask_and_none_changes_the_videos_group():
    objects = render(archive={"enabled": True, "claim": "a"}, networkPolicy={"enabled": False})
    policy = objects["NetworkPolicy/sewerlens-archive"]["spec"]
    assert policy["ingress"] == [{"from": [{"podSelector": policy["podSelector"]}]}]
    [components] = policy["podSelector"]["matchExpressions"]
    pods = {
        name: found["spec"]["template"]
        for name, found in objects.items()
        if found["kind"] in ("Deployment", "Job")
    }
    for name, pod in pods.items():
        labels, is_archives = pod["metadata"]["labels"], "archive" in name
        assert policy["podSelector"]["matchLabels"].items() <= labels.items()
        assert (labels[components["key"]] in components["values"]) == is_archives
        assert ("fsGroup" in pod["spec"]["securityContext"]) != is_archives
    assert len(pods) == 4
