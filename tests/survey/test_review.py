import json

import pytest

from sewerlens import Settings, inspect, review
from sewerlens.core.errors import ReportError
from sewerlens.survey.records import Survey


def write_review(report, path, decision=(), **changes):
    survey = Survey.load(report)
    first = survey.observations[0]
    entry = {"id": first.id, "label": first.label, "review": "accepted", **dict(decision)}
    content = {"format_version": 1, "report_id": survey.report_id, "observations": [entry]}
    path.write_text(json.dumps(content | changes))
    return path


def test_applying_twice_changes_nothing_more(report):
    file = write_review(report, report / "a.json", {"review": "Edited ", "distance": 9})
    once = review(file).survey
    assert (review(file).survey, once.observations[0].box is None) == (once, False)
    assert len(list((report / "reviews").iterdir())) == 1


@pytest.mark.parametrize("applied", [True, False])
def test_a_second_run_never_overwrites_a_review(client, short_video, report, applied):
    file = write_review(report, report / "short.mp4.review.json")
    if applied:
        review(file)
        file.unlink()
    before = (report / "observations.json").read_bytes()
    [outcome] = inspect(short_video, report, client, Settings(min_score=0.9))
    assert (outcome.status, (report / "observations.json").read_bytes()) == ("kept", before)


@pytest.mark.parametrize(
    ("decision", "changes", "cause"),
    [
        ({"id": "abc"}, {}, "is not in the report"),
        ({"id": "../up", "review": "added"}, {}, "observations.0.id"),
        ({"box": [50, 50, 10, 10]}, {}, "reversed or outside"),
        ({"clock_from": 13}, {}, "clock_from"),
        ({}, {"complete": {"123": True}}, "no picture 123"),
        ({}, {"report_id": "other"}, "cannot find the report"),
        ({}, {"format_version": 2}, "newer format"),
    ],
)
def test_a_wrong_review_is_refused_and_changes_nothing(report, tmp_path, decision, changes, cause):
    before = {path: path.read_bytes() for path in report.rglob("*.*")}
    with pytest.raises(ReportError, match=cause):
        review(write_review(report, tmp_path / "a.json", decision, **changes), report)
    assert {path: path.read_bytes() for path in report.rglob("*.*")} == before


def test_a_users_own_dataset_is_not_written_into(report, tiny_dataset):
    with pytest.raises(ReportError, match="not written by a review"):
        review(write_review(report, report / "a.json"), dataset=tiny_dataset)
