"""Starts a network from a bundle's weights, for the same classes or for others."""

from collections.abc import Sequence

from safetensors.torch import load_file

from sewerlens.core.bundle import WEIGHTS, Bundle
from sewerlens.core.catalogue import broader_classes, match_classes
from sewerlens.networks.detector import Detector
from sewerlens.networks.registry import build_network


def take_weights(network: Detector, classes: Sequence[str], parent: Bundle) -> None:
    """Copy every weight. A class that the parent knows by name keeps what it learned.

    A new class starts as its broader one, if the parent has that.
    """
    weights = load_file(parent.folder / WEIGHTS)
    fresh = network.state_dict()
    labels = parent.manifest.labels
    known = broader_classes(classes, labels) | match_classes(classes, labels)
    original = build_network(parent.manifest.architecture, len(parent.manifest.classes))
    parent_rows = original.class_rows()
    for name, row_classes in network.class_rows().items():
        rows = fresh[name].clone()
        for class_id, parent_id in (known | {-1: -1}).items():
            rows[row_classes == class_id] = weights[name][parent_rows[name] == parent_id].float()
        weights[name] = rows
    network.load_state_dict(weights)
