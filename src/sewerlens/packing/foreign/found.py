"""What a foreign file turned out to hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from sewerlens.networks.yolox.network import VARIANTS, Yolox


@dataclass(frozen=True)
class Found:
    """A variant's name, its network with the file's weights, and the canvas if the file has one."""

    name: str
    network: Yolox
    canvas: tuple[int, int] | None = None


def outlines(class_count: int) -> Iterator[tuple[str, Yolox]]:
    """Each published variant, with shapes but no values."""
    for name, variant in VARIANTS.items():
        with torch.device("meta"):
            network = Yolox(variant, class_count)
        yield name, network
