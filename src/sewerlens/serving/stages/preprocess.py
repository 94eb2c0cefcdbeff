"""The first stage: encoded images to canvases."""

from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from sewerlens.core.canvas import Canvas
from sewerlens.core.contract import GRAPH_INPUT, OVERLOADED, Resize
from sewerlens.core.errors import ImageError, OverloadedError
from sewerlens.core.quiet import ignore_image_warnings
from sewerlens.serving.admission import Admission
from sewerlens.serving.backlog import is_overdue
from sewerlens.serving.layout import TICKET
from sewerlens.serving.stages.base import Stage, Tensors


class TritonPythonModel(Stage):
    """Gives each image's canvas, the scale that was applied, and its upright size."""

    def load(self, settings: dict[str, str], folder: Path) -> None:
        cv2.setNumThreads(1)  # The cores are shared out as instances.
        ignore_image_warnings()
        resize = cast("Resize", settings["resize"])
        self._canvas = Canvas(int(settings["width"]), int(settings["height"]), resize)
        self._admission = Admission(self.last_served)

    def execute(self, requests: list[Any]) -> list[Any]:
        self._is_overdue = is_overdue(sum(request.inputs()[0].shape()[0] for request in requests))
        return super().execute(requests)

    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        if self._is_overdue or not self._admission.admits():
            raise OverloadedError(OVERLOADED)
        images = []
        for index, data in enumerate(self.each(inputs["image"][:, 0])):
            try:
                images.append(self._canvas.decode(data))
            except ImageError as error:
                raise ImageError(f"image {index}: {error}") from error
        outputs: Tensors = {
            GRAPH_INPUT: np.stack([self._canvas.pad(image) for image in images]),
            "scale": np.array([image.scale for image in images], np.float32),
            "image_size": np.array([image.image_size for image in images], np.int32),
        }
        if TICKET in self.output_names:
            outputs[TICKET] = np.full((len(images), 1), self._admission.ticket(len(images)))
        return outputs
