"""Bundles of the large networks with seeded weights, since a CPU is too slow to train them."""

from functools import cache

from support.datasets import write_dataset


def seeded_bundle(name, tmp_path_factory):
    return _pack_once(name, tmp_path_factory.getbasetemp() / name)


@cache
def _pack_once(name, folder):
    import torch

    from sewerlens.core.canvas import Canvas
    from sewerlens.core.manifest import Architecture, Provenance
    from sewerlens.datasets.yolo import read_yolo
    from sewerlens.networks.registry import build_network, default_canvas
    from sewerlens.packing.pack import Trained, pack

    architecture = Architecture(name=name)
    dataset = read_yolo(write_dataset(folder / "frames", ["obstacle", "roots"], 2, 2))
    torch.manual_seed(0)
    network = build_network(architecture, len(dataset.classes))
    resize = "letterbox" if network.family == "yolox" else "stretch"
    canvas = Canvas(*default_canvas(architecture), resize)
    trained = Trained(network, architecture, dataset.classes, canvas, 0.3, 0.45, Provenance())
    return pack(trained, dataset, folder / "bundle")
