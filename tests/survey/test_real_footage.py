"""With `pytest -s`, these print the figures that docs/measurements.md gives."""

import shutil

import pytest

from sewerlens import Settings, compare, convert, inspect, review
from sewerlens.survey.records import Observation
from support.commands import REAL_DATA, csv_rows, needs_real_data
from support.exchange import FORMATS, write_log
from support.reviews import decisions, save

pytestmark = needs_real_data

VIDEO = REAL_DATA / "survey/survey.mp4"


def shares(pairs):
    """Right and wrong, of (read, true values). Nothing read is right only if nothing is shown."""
    wrong = [
        (read, true)
        for read, true in pairs
        if read and all(abs(float(read) - float(one)) > 0.2 + 1e-9 for one in true)
    ]
    right = sum(bool(read) == bool(true) for read, true in pairs) - sum(
        bool(true) for _, true in wrong
    )
    print(f"\n{right} right, {len(wrong)} wrong {wrong}, of {len(pairs)}")
    return right / len(pairs), len(wrong) / len(pairs)


@pytest.fixture(scope="module")
def outcome(client, tmp_path_factory):
    [result] = inspect(VIDEO, tmp_path_factory.mktemp("real"), client, Settings(captions=True))
    return result


def test_the_counter_of_a_real_survey(outcome):
    read = {
        round(float(row["time"])): row["distance"]
        for row in csv_rows(outcome.folder / "distances.csv")
    }
    truth = csv_rows(REAL_DATA / "survey/counter.csv")
    right, wrong = shares(
        [(read[int(x["second"])], [x["distance"]]) for x in truth if x["note"] != "caption"]
    )
    assert right >= 0.95
    assert wrong < 0.01
    assert not any(read[int(row["second"])] for row in truth if row["note"] == "caption")
    coverage = outcome.survey.coverage
    assert (coverage.unit, coverage.not_inspected) == (None, ())
    assert coverage.counter_jumps == pytest.approx((29, 69), abs=0.5)


def test_the_captions_of_a_real_survey(outcome):
    assert [(e.code, e.char_1, e.distance) for e in outcome.survey.operator_log.entries] == [
        ("BDD", None, 0),
        ("BAB", "B", 1.2),
        ("BCA", "A", 35.3),
        ("BAI", "A", 43.9),
        ("BAI", "A", 49.5),
        ("BCE", "A", 53),
    ]


def test_a_real_survey_goes_to_each_format_and_comes_back(outcome, client, tmp_path):
    report = shutil.copytree(outcome.folder, tmp_path / "report")
    sheet = "file,pipe_id,us,ds,direction,date,unit\nsurvey,220-221,220,221,D,2020-01-31,ft\n"
    [result] = inspect(VIDEO, report, client, surveys=write_log(tmp_path, sheet))
    # Whatever the model found is accepted, and the operator's captions are added.
    made = [decisions(found, verdict="accepted") for found in result.survey.observations]
    captions = (
        (31, {"label": "crack", "char_1": "B", "char_2": "B", "distance": 1.2, "clock_to": 12}),
        (160, {"label": "intruding_seal", "char_1": "A", "distance": 43.9, "clock_to": 1}),
    )
    added = [Observation(id=str(at), label="added", start_time=at, unit="ft") for at, _ in captions]
    for addition, (_, fields) in zip(added, captions, strict=True):
        made.append(decisions(addition, verdict="accepted", clock_from=12, **fields))
    review(save(tmp_path / "review.json", result.survey, *made, added=added), report)
    for to in FORMATS:
        done = convert(report, to, tmp_path / to)
        rows = compare(report, done.path, tmp_path / "compared", job="history").rows
        assert (done.errors, done.waiting) == ([], 0)
        assert {row["finding"] for row in rows} == {"unchanged"}
        assert {"BAB", "BAI"} <= {row["code"] for row in rows}
        for row in rows:
            feet = row["distance_b"] / (1 if row["unit_b"] == "ft" else 0.3048)
            assert feet == pytest.approx(row["distance_a"], abs=0.03)
            assert row["time_b"] == pytest.approx(row["time_a"], abs=1)
            assert row["clock_from_b"] == row["clock_from_a"]
            assert bool(row["photo_b"]) == bool(row["photo_a"])


def test_the_counters_of_real_stills(client, tmp_path):
    inspect(REAL_DATA / "storm-drains/images/val", tmp_path, client)
    read = {row["image"]: row["distance"] for row in csv_rows(tmp_path / "distances.csv")}
    truth = csv_rows(REAL_DATA / "storm-drains/counters.csv")
    right, wrong = shares(
        [(read[x["file"]], [one for one in (x["distance"], x["other"]) if one]) for x in truth]
    )
    assert right >= 0.9
    assert wrong < 0.02
