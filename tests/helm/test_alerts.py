"""promtool plays made-up histories through the chart's own rules and the autoscaler's query."""

import json

import pytest

from support.chart import NAMESPACE, render, run

RELEASE = f'namespace="{NAMESPACE}",service="sewerlens"'
HEALTHY = {
    ("up", ""): "1+0x30",
    ("nv_inference_request_success", "a"): "0+600x30",
    ("nv_inference_request_failure", "a"): "0+1x30",
    ("nv_inference_request_success", "a_network"): "0+600x30",
    ("nv_inference_queue_duration_us", "a_network"): "0+6000000x30",
    ("nv_inference_pending_request_count", "a_network"): "3+0x30",
}
IDLE = dict.fromkeys(HEALTHY, "0+0x30") | {("up", ""): "1+0x30"}
# On a GPU, the network's counters without this label exist too, and stay at zero.
GPU = 'a_network",gpu_uuid="GPU-0'
ON_GPU = {
    ("nv_inference_request_success", "a_network"): "0+0x30",
    ("nv_inference_queue_duration_us", "a_network"): "0+0x30",
    ("nv_inference_request_success", GPU): "0+600x30",
    ("nv_inference_queue_duration_us", GPU): "0+6000000x30",
}


@pytest.mark.parametrize(
    ("change", "alert", "queue_milliseconds"),
    [
        ({}, None, 10),
        (IDLE, None, 0),
        ({("up", ""): "0+0x30"}, "Down", 10),
        ({("nv_inference_request_success", "a_network"): "5+0x30"}, "Stalled", 0),
        ({("nv_inference_request_failure", "a"): "0+60x30"}, "Failing", 10),
        ({("nv_inference_queue_duration_us", "a_network"): "0+180000000x30"}, "Queueing", 300),
        (ON_GPU, None, 10),
        (ON_GPU | {("nv_inference_request_success", GPU): "5+0x30"}, "Stalled", 0),
        (ON_GPU | {("nv_inference_queue_duration_us", GPU): "0+180000000x30"}, "Queueing", 300),
        (dict.fromkeys(HEALTHY, "_x30"), "Down", None),
        (dict.fromkeys(HEALTHY, "_x30") | {("up", ""): "0+0x30"}, "Down", None),
    ],
)
def test_each_fault_raises_its_own_alert_alone(tmp_path, change, alert, queue_milliseconds):
    objects = render("gpu", monitoring={"enabled": True}, autoscaling={"enabled": True})
    [trigger] = objects["ScaledObject/sewerlens"]["spec"]["triggers"]
    firing = [{"labels": f'{{alertname="SewerLens{alert}"}}', "value": 1}] if alert else []
    scaling = [] if queue_milliseconds is None else [{"labels": "{}", "value": queue_milliseconds}]
    assert trigger["metadata"]["ignoreNullValues"] == "false"
    expected = {
        'count by (alertname) (ALERTS{alertstate="firing"})': firing,
        f"round({trigger['metadata']['query']})": scaling,
    }
    test = {
        "interval": "1m",
        "input_series": [
            {"series": f'{metric}{{{RELEASE},pod="p",model="{model}"}}', "values": values}
            for (metric, model), values in (HEALTHY | change).items()
        ],
        "promql_expr_test": [
            {"expr": query, "eval_time": "25m", "exp_samples": samples}
            for query, samples in expected.items()
        ],
    }
    (tmp_path / "rules.json").write_text(json.dumps(objects["PrometheusRule/sewerlens"]["spec"]))
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [test]}))
    run("promtool", "test", "rules", "test.json", cwd=tmp_path)
