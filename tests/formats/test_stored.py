"""Files as released versions wrote them. They never change, and must always open whole."""

import json
from pathlib import Path

import pytest

from sewerlens.core.errors import SewerLensError
from sewerlens.core.manifest import Manifest
from sewerlens.core.versioned import read_versioned
from sewerlens.survey.records import Survey
from sewerlens.survey.review.format_1 import FirstReview
from sewerlens.training.checkpoint import RunState

KINDS = {
    "manifest": Manifest,
    "checkpoint-state": RunState,
    "observations": Survey,
    "review": FirstReview,
}


def holds(opened, stored):
    """Whether every stored value is still there. A later format may add more."""
    if isinstance(stored, dict):
        return all(holds(opened[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return all(holds(*pair) for pair in zip(opened, stored, strict=True))
    return opened == stored


@pytest.mark.parametrize(
    ("version", "name"),
    [*(("v1", name) for name in KINDS), ("v2", "manifest"), ("v2", "checkpoint-state")],
)
def test_a_released_version_opens_whole(version, name):
    path = Path(__file__).parent / version / f"{name}.json"
    record = read_versioned(KINDS[name], path, SewerLensError)
    assert holds(record.model_dump(mode="json"), json.loads(path.read_text()))
