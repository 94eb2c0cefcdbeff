import io

import numpy as np
import pandas as pd
import pytest

from sewerlens import Observations, SewerLensError, inspect
from support.reports import SIZE, found, survey_of, write_report


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    first = [found(1, score=0.4), found(3, "lateral", kind="feature"), found(5, "crack")]
    second = [found(10, "roots", unit="ft"), found(11, frame=None, box=None, distance=None)]
    write_report(folder / "a", survey_of(first))
    write_report(folder / "b", survey_of(second))
    return folder


def test_rows_are_picked_as_in_numpy_across_reports(reports):
    table = Observations.load(reports)
    assert table.labels == ("obstacle", "lateral", "crack", "roots", "obstacle")
    assert table[table.scores < 0.5].codes == ("BBE",)
    assert table[table.metres > 3.01].labels == table.only("roots", "crack").labels
    assert np.allclose(table[-2:].metres, [3.048, np.nan], equal_nan=True)
    assert (len(table.defects), table[np.int64(1)].kind) == (4, "feature")
    assert len(table[[]].defects.metres) == 0


def test_no_threshold_hides_what_a_reviewer_added_and_the_rejected_are_gone(tmp_path):
    added = found(1, score=None, model_id=None, review="added")
    table = Observations.of([(survey_of([found(2, review="rejected"), added]), tmp_path)])
    assert list(table[table.scores > 0.99]) == list(table) == [added]


def test_pandas_takes_the_records_as_it_would_the_reports_table(reports, monkeypatch):
    monkeypatch.chdir(reports / "a")
    text = pd.DataFrame(Observations.load(".").to_records()).to_csv(index=False)
    expected = pd.read_csv("observations.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), expected, check_dtype=False)


def test_each_is_drawn_on_its_own_picture(reports):
    picture, none = Observations.load(reports / "b").draw()
    assert (picture.size, none) == (SIZE, None)
    assert picture.getpixel((5, 100)) == pytest.approx((200, 80, 70), abs=3)
    assert picture.getpixel((40, 50)) != picture.getpixel((5, 100))


def test_what_was_not_inspected_never_reads_as_empty(client, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    [outcome] = inspect(tmp_path / "bad.mp4", tmp_path / "out", client)
    with pytest.raises(SewerLensError, match=r"bad\.mp4"):
        _ = outcome.observations
    with pytest.raises(SewerLensError, match=r"observations\.json"):
        Observations.load(tmp_path / "out")
