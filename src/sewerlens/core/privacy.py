"""Keeps libraries from reporting usage, which OpenVINO, NNCF and ONNX Runtime do by default."""

import os


def opt_out_of_telemetry() -> None:
    """Call before any of them is imported: they read these settings once."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
