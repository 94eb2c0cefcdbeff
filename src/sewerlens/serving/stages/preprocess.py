"""The first step: encoded images to canvases."""

from typing import cast

import cv2
import numpy as np

from sewerlens.core.canvas import Canvas
from sewerlens.core.contract import GRAPH_INPUT, OVERLOADED, Resize
from sewerlens.core.errors import ImageError, OverloadedError
from sewerlens.core.quiet import ignore_image_warnings
from sewerlens.serving.admission import Admission
from sewerlens.serving.backlog import is_overdue
from sewerlens.serving.layout import TICKET
from sewerlens.serving.stages.base import Stage
from sewerlens.serving.stages.step import Request, StageSetup, Step, Tensors


class Preprocess(Step):
    """Gives each image's canvas, the scale that was applied, and its upright size."""

    def __init__(self, setup: StageSetup) -> None:
        super().__init__(setup)
        settings = setup.settings
        cv2.setNumThreads(1)  # The cores are shared out as instances.
        ignore_image_warnings()
        resize = cast("Resize", settings["resize"])
        self._canvas = Canvas(int(settings["width"]), int(settings["height"]), resize)
        self._admission = Admission(setup.last_served)

    def serve(self, requests: list[Request]) -> None:
        self._is_overdue = is_overdue(sum(map(len, requests)))
        super().serve(requests)

    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        if self._is_overdue or not self._admission.admits():
            raise OverloadedError(OVERLOADED)
        images = []
        for index, data in enumerate(inputs["image"][:, 0]):
            self.setup.start_image()
            try:
                images.append(self._canvas.decode(data))
            except ImageError as error:
                raise ImageError(f"image {index}: {error}") from error
        outputs: Tensors = {
            GRAPH_INPUT: self._canvas.pad_all(images),
            "scale": np.array([image.scale for image in images], np.float32),
            "image_size": np.array([image.image_size for image in images], np.int32),
        }
        if TICKET in self.setup.output_names:
            outputs[TICKET] = np.full((len(images), 1), self._admission.ticket(len(images)))
        return outputs


class TritonPythonModel(Stage):
    """That step as a stage of its own."""

    steps = (Preprocess,)
