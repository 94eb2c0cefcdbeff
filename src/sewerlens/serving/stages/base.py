"""What every stage does for Triton: settings in, tensors out, and one error for each request."""

import itertools
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import triton_python_backend_utils as backend
from numpy.typing import NDArray

from sewerlens.core.contract import FEATURES
from sewerlens.core.errors import InputError, OverloadedError
from sewerlens.serving.admission import LastServed
from sewerlens.serving.health.heartbeat import Heartbeat
from sewerlens.serving.health.stall import StallGuard

Tensors = dict[str, NDArray[Any]]
Image = TypeVar("Image")


class Stage(ABC):
    """Triton calls `initialize` and `execute`; a stage supplies `load` and `run`."""

    # Whether `run` gets a batch's requests as one. Only for a stage that refuses no input.
    joins_requests = False

    @abstractmethod
    def load(self, settings: dict[str, str], folder: Path) -> None:
        """Get ready, from the config's parameters and the files in the version folder."""

    @abstractmethod
    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        """Answer one request. Every tensor's first axis runs over its images."""

    def each(self, images: Iterable[Image]) -> Iterator[Image]:
        """A request's images, timed one by one, so that a large request does not look hung."""
        for image in images:
            self._heartbeat.busy_since = time.monotonic()
            yield image

    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self.output_names = {tensor["name"] for tensor in config["output"]}
        parameters = config["parameters"]
        settings = {key: value["string_value"] for key, value in parameters.items()}
        self.last_served = LastServed(arguments["model_name"].rpartition("_")[0])
        self.load(settings, Path(arguments["model_repository"], arguments["model_version"]))
        self._heartbeat = Heartbeat(arguments["model_instance_name"])
        self._stall_guard = StallGuard()

    def finalize(self) -> None:
        self._stall_guard.close()
        self._heartbeat.close()
        self.last_served.path.unlink(missing_ok=True)

    def execute(self, requests: list[Any]) -> list[Any]:
        try:
            with self._stall_guard:
                groups = (
                    _alike(requests) if self.joins_requests else ([request] for request in requests)
                )
                return [answer for group in self.each(groups) for answer in self._answer(group)]
        finally:
            self._heartbeat.busy_since = None

    def _answer(self, requests: list[Any]) -> list[Any]:
        try:
            group = [_inputs(request) for request in requests]
            parts = _parted(self.run(_joined(group), _asks_for_features(requests[0])), group)
        except InputError as error:
            failure = backend.TritonError(str(error), backend.TritonError.INVALID_ARG)
        except OverloadedError as error:
            failure = backend.TritonError(str(error), backend.TritonError.UNAVAILABLE)
        except Exception as error:  # If it escaped, it would fail other clients' requests too.
            failure = backend.TritonError(
                f"{type(error).__name__}: {error}", backend.TritonError.INTERNAL
            )
        else:
            return [
                backend.InferenceResponse([backend.Tensor(*output) for output in outputs.items()])
                for outputs in parts
            ]
        return [backend.InferenceResponse(error=failure) for _ in requests]


def _inputs(request: Any) -> Tensors:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def _asks_for_features(request: Any) -> bool:
    """By a parameter, not an input, since a server that does not know a parameter ignores it."""
    return json.loads(request.parameters()).get(FEATURES) is True


def _alike(requests: list[Any]) -> Iterator[list[Any]]:
    """Runs of requests that have the same optional inputs, and want the same outputs."""
    runs = itertools.groupby(
        requests,
        lambda request: ({part.name() for part in request.inputs()}, _asks_for_features(request)),
    )
    return (list(run) for _, run in runs)


def _joined(group: list[Tensors]) -> Tensors:
    if len(group) == 1:
        return group[0]
    return {name: np.concatenate([inputs[name] for inputs in group]) for name in group[0]}


def _parted(outputs: Tensors, group: list[Tensors]) -> list[Tensors]:
    counts = (len(next(iter(inputs.values()))) for inputs in group)
    return [
        {name: tensor[start:end] for name, tensor in outputs.items()}
        for start, end in itertools.pairwise(itertools.accumulate(counts, initial=0))
    ]
