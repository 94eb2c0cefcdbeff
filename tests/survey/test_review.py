import json
import os
import shutil

import pytest

from sewerlens import Settings, inspect, review, review_all
from sewerlens.core.errors import ReportError
from sewerlens.survey.harvest.harvest import harvest
from sewerlens.survey.records import PipeFacts, Survey
from support.commands import contents, csv_rows
from support.reviews import decisions, picture_of, save


def write_format_1(report, path, decision=(), **changes):
    survey = Survey.load(report)
    first = survey.observations[0]
    entry = {"id": first.id, "label": first.label, "review": "accepted", **dict(decision)}
    content = {"format_version": 1, "report_id": survey.report_id, "observations": [entry]}
    path.write_text(json.dumps(content | changes))
    return path


def test_applying_twice_changes_nothing_more(report):
    file = write_format_1(report, report / "a.json", {"review": "Edited ", "distance": 9})
    once = review(file).survey
    assert (review(file).survey, once.observations[0].box is None) == (once, False)
    assert len(list((report / "reviews").iterdir())) == 1


@pytest.mark.parametrize("applied_first", [True, False])
def test_a_review_and_a_correction_hold_in_either_order(
    client, short_video, report, tmp_path, applied_first
):
    survey = Survey.load(report)
    first = survey.observations[0]
    made = decisions(first, label="crack", verdict="accepted")
    file = save(
        tmp_path / "a.json", survey, made, decisions(picture_of(survey, first), complete=True)
    )
    if applied_first:
        review(file, report)
    settings = Settings(min_score=1, pipe=PipeFacts(id="P2"))
    assert inspect(short_video, report, client, settings)[0].status == "rebuilt"
    applied = review(file, report)
    [row] = csv_rows(report / "observations.csv")
    assert (row["pipe_id"], row["label"], row["review"]) == ("P2", "crack", "edited")
    [kept] = applied.survey.observations
    assert ((report / kept.snapshot).exists(), kept.clip) == (True, first.clip)
    assert harvest([report], report.parent / "set").frames == {("train", "reviewed"): 1}


def test_a_review_applies_to_another_report_of_the_same_footage(
    client, short_video, report, tmp_path
):
    survey = Survey.load(report)
    file = save(tmp_path / "a.json", survey, decisions(survey.observations[0], verdict="accepted"))
    other = Settings(fps=0.3, min_score=1)
    inspect(short_video, tmp_path / "other", client, other)
    assert [found.id for found in review(file, tmp_path / "other").survey.findings] == [
        survey.observations[0].id
    ]
    [kept] = inspect(short_video, tmp_path / "other", client, other)[0].survey.findings
    assert kept.frame == survey.observations[0].frame


def test_a_folder_of_reviews_names_conflicts_and_goes_on_after_a_bad_file(report, tmp_path):
    survey, saved = Survey.load(report), tmp_path / "saved"
    first = survey.observations[0]
    save(saved / "a.review.json", survey, decisions(first, label="crack", verdict="accepted"))
    (saved / "b.review.json").write_text("{")
    save(saved / "c.review (1).json", survey, decisions(first, "Bob", verdict="rejected"))
    (saved / "other.json").write_text("{}")
    _, damaged, last = review_all(saved, report)
    assert "b.review.json is damaged" in str(damaged)
    assert last.conflicts == [
        "observation 1, verdict: 'crack' by Ann against 'accepted' by Ann against 'rejected' by Bob"
    ]
    assert csv_rows(report / "observations.csv")[0]["review"] == "conflict"


def test_decisions_are_on_the_disk_before_anything_else_is_written(report, tmp_path, monkeypatch):
    survey, flushed = Survey.load(report), []
    file = save(tmp_path / "a.json", survey, decisions(survey.observations[0], note="kept"))
    monkeypatch.setattr(
        os, "fsync", lambda opened: flushed.append((os.fstat(opened).st_ino, Survey.load(report)))
    )
    review(file, report)
    [kept] = (report / "reviews").iterdir()
    assert flushed == [(path.stat().st_ino, survey) for path in (kept, kept.parent, report)]


@pytest.mark.parametrize("lost", ["reviews", "report_files", "observations.json"])
def test_no_one_deleted_part_of_a_report_loses_a_decision(
    client, short_video, report, tmp_path, lost
):
    survey = Survey.load(report)
    review(
        save(tmp_path / "a.json", survey, decisions(survey.observations[0], note="kept")), report
    )
    (shutil.rmtree if (report / lost).is_dir() else os.unlink)(report / lost)
    [result] = inspect(short_video, report, client, Settings(min_score=1, fps=2))
    assert [found.note for found in result.survey.observations] == ["kept"]
    assert (report / result.survey.observations[0].snapshot).is_file()


@pytest.mark.parametrize(
    ("decision", "changes", "cause"),
    [
        ({"id": "abc"}, {}, "is not in the report"),
        ({"id": "../up", "review": "added"}, {}, "observations.0.id"),
        ({"box": [50, 50, 10, 10]}, {}, "reversed or outside"),
        ({"clock_from": 13}, {}, "clock_from"),
        ({"distance": 5, "end_distance": 4}, {}, "end before it starts"),
        ({}, {"complete": {"123": True}}, "no picture 123"),
        ({}, {"report_id": "other"}, "cannot find the report"),
        ({}, {"format_version": 3}, "newer format"),
    ],
)
def test_a_wrong_review_is_refused_and_changes_nothing(report, tmp_path, decision, changes, cause):
    before = contents(report)
    with pytest.raises(ReportError, match=cause):
        review(write_format_1(report, tmp_path / "a.json", decision, **changes), report)
    assert contents(report) == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"field": "score"}, "score"),
        ({"field": "pacp_grade", "value": 9}, "pacp_grade"),
        ({"field": "verdict", "value": "deleted"}, "rejected but not deleted"),
        ({"id": "used"}, "two different decisions"),
    ],
)
def test_a_program_may_write_only_its_decisions_and_they_are_checked(
    report, tmp_path, changes, cause
):
    survey = Survey.load(report)
    used = {"id": "used", "observation": survey.observations[0].id, "field": "note", "value": "a"}
    bare = {"format_version": 2, "source_digest": survey.source_digest, "report_id": "any"}
    (file := tmp_path / "a.json").write_text(json.dumps(bare | {"decisions": [used]}))
    assert review(file, report).survey.observations[0].note == "a"
    file.write_text(
        json.dumps(bare | {"decisions": [used | {"id": "new", "value": "b"} | changes]})
    )
    with pytest.raises(ReportError, match=cause):
        review(file, report)
