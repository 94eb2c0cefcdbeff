"""With `pytest -s`, these print the figures that docs/measurements.md gives."""

import pytest

from sewerlens import inspect
from support.commands import REAL_DATA, csv_rows, needs_real_data

pytestmark = needs_real_data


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


def test_the_counter_of_a_real_survey(client, tmp_path):
    [outcome] = inspect(REAL_DATA / "survey/survey.mp4", tmp_path, client)
    read = {
        round(float(row["time"])): row["distance"] for row in csv_rows(tmp_path / "distances.csv")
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


def test_the_counters_of_real_stills(client, tmp_path):
    inspect(REAL_DATA / "storm-drains/images/val", tmp_path, client)
    read = {row["image"]: row["distance"] for row in csv_rows(tmp_path / "distances.csv")}
    truth = csv_rows(REAL_DATA / "storm-drains/counters.csv")
    right, wrong = shares(
        [(read[x["file"]], [one for one in (x["distance"], x["other"]) if one]) for x in truth]
    )
    assert right >= 0.9
    assert wrong < 0.02
