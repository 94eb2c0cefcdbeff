"""All three steps in one stage. For a small network, handing tensors on costs more than NMS."""

from sewerlens.serving.stages.base import Stage
from sewerlens.serving.stages.network import Network
from sewerlens.serving.stages.nms import Nms
from sewerlens.serving.stages.preprocess import Preprocess


class TritonPythonModel(Stage):
    """Encoded images to the contract's outputs."""

    steps = (Preprocess, Network, Nms)
