"""Files as released versions wrote them. They never change, and must always open whole."""

import json
from pathlib import Path

import pytest

from sewerlens.core.errors import SewerLensError
from sewerlens.core.manifest import Manifest
from sewerlens.core.versioned import read_versioned
from sewerlens.survey.records import Survey
from sewerlens.survey.review.apply import Review
from sewerlens.training.checkpoint import RunState

KINDS = {
    "manifest": Manifest,
    "checkpoint-state": RunState,
    "observations": Survey,
    "review": Review,
}


@pytest.mark.parametrize("name", KINDS)
def test_version_1_opens_whole(name):
    path = Path(__file__).parent / "v1" / f"{name}.json"
    record = read_versioned(KINDS[name], path, SewerLensError)
    assert record.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_text())
