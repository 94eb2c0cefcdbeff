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
    """Runs on a batch's requests as if they were one, and on each alone only if that fails."""

    input_names: tuple[str, ...]

    def part(self, outputs: Tensors, images: slice) -> Tensors:
        """One request's share."""
        return {name: tensor[images] for name, tensor in outputs.items()}

    def serve(self, requests: list[Request]) -> None:
        for (names, with_features), alike in itertools.groupby(requests, self._kind):
            group = list(alike)
            if len(group) == 1 or not self._serve_joined(group, names, with_features):
                super().serve(group)

    def _serve_joined(self, group: list[Request], names: list[str], with_features: bool) -> bool:
        self.setup.start_image()
        try:
            inputs = {name: np.concatenate([at.tensors[name] for at in group]) for name in names}
            outputs = self.run(inputs, with_features)
        except Exception:
            return False
        rows = itertools.pairwise(itertools.accumulate(map(len, group), initial=0))
        for request, (start, end) in zip(group, rows, strict=True):
            request.tensors |= self.part(outputs, slice(start, end))
        return True

    def _kind(self, request: Request) -> tuple[list[str], bool]:
        """The optional inputs that it has, and the outputs that it wants."""
        return [name for name in self.input_names if name in request.tensors], request.with_features
