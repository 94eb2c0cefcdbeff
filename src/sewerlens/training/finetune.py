"""Starts a network from a bundle's weights, for the same classes or for others."""

from collections.abc import Sequence

from safetensors.torch import load_file

from sewerlens.core.bundle import WEIGHTS, Bundle
from sewerlens.core.catalogue import match_classes
from sewerlens.networks.detector import Detector


def take_weights(network: Detector, classes: Sequence[str], parent: Bundle) -> None:
    """Copy every weight. A class that the parent knows by name keeps what it learned."""
    weights = load_file(parent.folder / WEIGHTS)
    fresh = network.state_dict()
    known = match_classes(classes, parent.manifest.labels)
    for name in network.class_parameters():
        rows = fresh[name].clone()
        for class_id, parent_id in known.items():
            rows[class_id] = weights[name][parent_id]
        weights[name] = rows
    network.load_state_dict(weights)
