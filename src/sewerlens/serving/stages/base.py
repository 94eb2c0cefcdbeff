"""What every stage does for Triton: settings in, tensors out, and one error for each request."""

import gc
import json
import time
from pathlib import Path
from typing import Any

import triton_python_backend_utils as backend

from sewerlens.core.contract import FEATURES
from sewerlens.core.errors import InputError, OverloadedError
from sewerlens.serving.admission import LastServed
from sewerlens.serving.health.heartbeat import Heartbeat
from sewerlens.serving.health.stall import StallGuard
from sewerlens.serving.stages.step import Request, StageSetup, Step


class Stage:
    """A Triton model that takes each batch through its `steps`."""

    steps: tuple[type[Step], ...]

    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._setup = StageSetup(
            {key: value["string_value"] for key, value in config["parameters"].items()},
            Path(arguments["model_repository"], arguments["model_version"]),
            [tensor["name"] for tensor in config["output"]],
            LastServed(arguments["model_name"].rpartition("_")[0]),
            self._start_image,
        )
        self._steps = [step(self._setup) for step in self.steps]
        gc.freeze()  # A full collection of the libraries' objects would hold several requests up.
        self._heartbeat = Heartbeat(arguments["model_instance_name"])
        self._stall_guard = StallGuard()

    def finalize(self) -> None:
        self._stall_guard.close()
        self._heartbeat.close()
        self._setup.last_served.path.unlink(missing_ok=True)

    def execute(self, batch: list[Any]) -> list[Any]:
        try:
            with self._stall_guard:
                requests = [_read(request) for request in batch]
                for step in self._steps:
                    step.serve([request for request in requests if request.error is None])
                return [self._response(request) for request in requests]
        finally:
            self._heartbeat.busy_since = None

    def _start_image(self) -> None:
        self._heartbeat.busy_since = time.monotonic()

    def _response(self, request: Request) -> Any:
        if request.error is not None:
            return backend.InferenceResponse(error=_failure(request.error))
        names = self._setup.output_names
        return backend.InferenceResponse([backend.Tensor(at, request.tensors[at]) for at in names])


def _read(request: Any) -> Request:
    # Features are asked for by a parameter, since a server that does not know one ignores it.
    with_features = json.loads(request.parameters()).get(FEATURES) is True
    return Request({tensor.name(): tensor.as_numpy() for tensor in request.inputs()}, with_features)


def _failure(error: Exception) -> Any:
    if isinstance(error, InputError):
        return backend.TritonError(str(error), backend.TritonError.INVALID_ARG)
    if isinstance(error, OverloadedError):
        return backend.TritonError(str(error), backend.TritonError.UNAVAILABLE)
    return backend.TritonError(f"{type(error).__name__}: {error}", backend.TritonError.INTERNAL)
