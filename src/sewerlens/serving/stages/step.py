"""One step of the work on a batch of requests, in which each request fails alone."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sewerlens.serving.admission import LastServed

Tensors = dict[str, NDArray[Any]]


@dataclass(slots=True)
class Request:
    """Its `tensors` are its inputs, and then each step's outputs too. First axes are images."""

    tensors: Tensors
    with_features: bool
    error: Exception | None = None

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))


@dataclass(frozen=True)
class StageSetup:
    """What a step is told of the stage that runs it.

    Attributes:
        settings: The config's parameters.
        folder: The version folder.
        output_names: What the stage must hand to Triton.
        last_served: Shared by the ensemble's stages.
        start_image: To call for each slow image, so that a large request does not look hung.
    """

    settings: dict[str, str]
    folder: Path
    output_names: Collection[str]
    last_served: LastServed
    start_image: Callable[[], None]


class Step(ABC):
    """Is made once, from a `StageSetup`."""

    def __init__(self, setup: StageSetup) -> None:
        self.setup = setup

    @abstractmethod
    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        """The outputs for one request."""

    def serve(self, requests: list[Request]) -> None:
        """Give each request its outputs or its error."""
        for request in requests:
            self.setup.start_image()
            try:
                request.tensors |= self.run(request.tensors, request.with_features)
            except Exception as error:  # If it escaped, it would fail other clients' requests too.
                request.error = error


class JoiningStep(Step):
    """Runs on a batch's requests as if they were one. It must refuse no input."""

    input_names: tuple[str, ...]

    def serve(self, requests: list[Request]) -> None:
        for (names, with_features), alike in itertools.groupby(requests, self._kind):
            group = list(alike)
            inputs = {name: np.concatenate([at.tensors[name] for at in group]) for name in names}
            super().serve([joined := Request(inputs, with_features)])
            outputs = {name: joined.tensors[name] for name in joined.tensors if name not in names}
            rows = itertools.pairwise(itertools.accumulate(map(len, group), initial=0))
            for request, (start, end) in zip(group, rows, strict=True):
                request.tensors |= {name: tensor[start:end] for name, tensor in outputs.items()}
                request.error = joined.error

    def _kind(self, request: Request) -> tuple[list[str], bool]:
        """The optional inputs that it has, and the outputs that it wants."""
        return [name for name in self.input_names if name in request.tensors], request.with_features
