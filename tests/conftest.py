import pytest
from hypothesis import settings

from sewerlens import Client
from sewerlens.core.privacy import opt_out_of_telemetry
from sewerlens.detection.connect import serve_bundles
from support.datasets import write_dataset

opt_out_of_telemetry()
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """The address of a real Triton that serves the starter."""
    with serve_bundles({"sewer_defects": "starter"}) as running:
        yield running.address


@pytest.fixture(scope="session")
def client(server):
    with Client(server) as connected:
        yield connected


@pytest.fixture(scope="session")
def tiny_dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("tiny"), ["obstacle", "open_joint"], 32, 16)


@pytest.fixture(scope="session")
def tiny_bundle(tiny_dataset, tmp_path_factory):
    """A YOLOX-nano, trained from nothing on the tiny dataset and packed."""
    from sewerlens.datasets.yolo import read_yolo
    from sewerlens.training.defaults import make_recipe
    from sewerlens.training.train import train

    gentle = {"mosaic": 0.1, "scale": (0.9, 1.1), "degrees": 0, "shear": 0, "translate": 0.03}
    recipe = make_recipe(
        "yolox-nano",
        canvas=(96, 64),
        epochs=60,
        batch_size=8,
        learning_rate=4e-3,
        augmentation=gentle,
        provenance={"licence": "CC0-1.0", "credits": ["Rendered"]},
    )
    return train(read_yolo(tiny_dataset), recipe, tmp_path_factory.mktemp("trained") / "tiny")
