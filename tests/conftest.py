import gc
import os
import shutil
import signal

import pytest
from hypothesis import settings

from sewerlens import Client, inspect
from sewerlens.core.privacy import opt_out_of_telemetry
from sewerlens.detection.connect import serve_bundles
from support.datasets import write_dataset
from support.surveys import SHORT

opt_out_of_telemetry()
# A shell starts background jobs with Ctrl-C ignored, and commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if os.getenv("PYTEST_XDIST_WORKER"):
    # Beside another worker, PyTorch's threads spend their time waiting for each other.
    os.environ["OMP_NUM_THREADS"] = "1"
# PyTorch leaves so many objects that collecting at the usual rate takes a tenth of its time.
gc.set_threshold(50_000)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# A page that is right may still be slow, on a busy machine.
PATIENCE_MS = 120_000
SLOW_FOLDERS = ("training", "tests", "benchmarks", "survey", "cli")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays with one worker, and so do all that need the same slowly made bundles.

    The longest groups go first, so that neither worker is left to finish one alone.
    """
    groups = {item.path: item.path.stem for item in items}
    for item in items:
        if "tiny_bundle" in item.fixturenames:
            groups[item.path] = "tiny"
        elif hasattr(item.module, "seeded_bundle") and groups[item.path] != "tiny":
            groups[item.path] = "seeded"
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups[item.path]))
    items.sort(
        key=lambda item: (
            {"tiny": 0, "seeded": 1}.get(groups[item.path], 2),
            item.path.parent.name not in SLOW_FOLDERS,
        )
    )


@pytest.fixture(scope="session")
def server():
    """The address of a real Triton that serves the starter."""
    if address := os.getenv("SEWERLENS_TEST_SERVER"):  # For an install that has no server.
        yield address
        return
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
    from sewerlens import train

    gentle = {"mosaic": 0.1, "scale": (0.9, 1.1), "degrees": 0, "shear": 0, "translate": 0.03}
    return train(
        tiny_dataset,
        tmp_path_factory.mktemp("trained") / "tiny",
        network="yolox-nano",
        canvas=(96, 64),
        epochs=60,
        batch_size=8,
        learning_rate=4e-3,
        augmentation=gentle,
        licence="CC0-1.0",
        credits=["Rendered"],
    )


@pytest.fixture(scope="session")
def short_video(tmp_path_factory):
    """Ten seconds of rendered pipe, with an obstacle and an open joint."""
    path = tmp_path_factory.mktemp("short") / "short.mp4"
    SHORT.write(path)
    return path


@pytest.fixture(scope="session")
def _short_report(short_video, client, tmp_path_factory):
    [outcome] = inspect(short_video, tmp_path_factory.mktemp("report"), client)
    return outcome.folder


@pytest.fixture
def report(_short_report, tmp_path):
    """The folder of the short video's report, free to be changed."""
    return shutil.copytree(_short_report, tmp_path / "report")


@pytest.fixture(scope="session")
def _browser():
    from playwright.sync_api import expect, sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.getenv("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(_browser):
    """A fresh tab. A script error, or anything that the page's policy blocks, fails the test."""
    errors = []
    with _browser.new_context(viewport={"width": 1240, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", errors.append)
        tab.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        yield tab
    assert errors == []
