"""A day's work as version 0.3.0 left it: one report, reviewed once, with a second review saved."""

import json
import shutil
from pathlib import Path

import pytest

from sewerlens import inspect, review
from sewerlens.survey.harvest.harvest import harvest
from sewerlens.survey.records import Survey
from support.commands import csv_rows
from support.reviews import decisions, save

REVIEWED = [("deposit", "edited", "silt"), ("open_joint", None, None), ("crack", "added", None)]


@pytest.fixture(params=["whole", "without hidden files"])
def day(request, tmp_path, monkeypatch):
    ignore = None if request.param == "whole" else shutil.ignore_patterns(".*")
    monkeypatch.chdir(
        shutil.copytree(Path(__file__).parent / "v1/day", tmp_path / "d", ignore=ignore)
    )
    return request.param


def states(survey):
    return [(found.label, found.review, found.note) for found in survey.observations]


def test_it_opens_whole_and_takes_reviews_of_both_formats(day):
    folder, stored = (
        Path("reports/0412"),
        json.loads(Path("reports/0412/observations.json").read_text()),
    )
    assert states(Survey.load(folder)) == REVIEWED
    again = review("applied.review.json").survey
    for before, after in zip(stored["observations"], again.observations, strict=True):
        detected = before.pop("detected") or {}
        assert before.items() <= after.model_dump(mode="json").items()
        assert detected.items() <= (after.model_dump(mode="json")["detected"] or {}).items()
    assert (again.pipe.id, again.pipe.date_shown) == ("P-1207", "02/01/2027")

    survey = review("saved.review.json").survey
    made = decisions(survey.observations[0], label="grease")
    applied = review(save(Path("new.json"), survey, made))
    assert [
        (row["label"], row["review"]) for row in csv_rows(Path("reports/observations.csv"))
    ] == [
        ("grease", "edited"),
        ("open_joint", "edited"),
        ("crack", "added"),
    ]
    assert harvest([applied.folder], Path("frames")).classes["train", "crack"] == 1
    assert ("bad.avi" in Path("reports/index.html").read_text()) == (day == "whole")


def test_it_is_corrected_and_inspected_again_with_its_decisions(day, client):
    Path("sheet.csv").write_text("file,pipe_id\n0412,P-1\n")
    Path("videos/bad.avi").unlink()
    [result] = inspect("videos", "reports", client, surveys="sheet.csv")
    assert (result.folder, result.status) == (Path("reports/0412"), "inspected")
    assert (result.survey.pipe.id, result.survey.pipe.upstream_manhole) == ("P-1", "MH228")
    assert {REVIEWED[0], REVIEWED[2]} <= set(states(result.survey))
    assert [row["pipe_id"] for row in csv_rows(Path("reports/pipes.csv"))] == ["P-1"]

    joint = next(
        found for found in review("saved.review.json").survey.findings if found.distance == 1.5
    )
    assert (joint.label, joint.review) == ("open_joint", "edited")
    assert inspect("videos", "reports", client)[0].status == "unchanged"
