import datetime
from pathlib import Path

import pytest

from sewerlens import Settings
from sewerlens.core.errors import TableError
from sewerlens.survey.archive.sheet import read_sheet
from sewerlens.survey.facts import KnownFacts


@pytest.fixture
def sheet(tmp_path):
    def read(text):
        (tmp_path / "sheet.csv").write_text(text, "utf-8")
        return read_sheet(tmp_path / "sheet.csv")

    return read


@pytest.mark.parametrize(
    ("heading", "cell", "field", "value"),
    [
        ("Diameter", "DN 300", "diameter", 300),
        ("Diameter (in)", "12", "diameter", 304.8),
        ("Diameter in mm", "300", "diameter", 300),
        ("dia", "0,3 m", "diameter", 300),
        ("Pipe length [ft]", "100", "length", 30.48),
        ("length_m", "44,9", "length", 44.9),
        ("US MH Easting", "412.345,67", "upstream_x", 412345.67),
        ("length", "\uff14\uff14\uff0e\uff19 \uff4d", "length", 44.9),
        ("Direction", "Up.", "direction", "upstream"),
        ("Date", "46400,5", "date", datetime.date(2027, 1, 13)),
        ("Use", "Sanitary", "sewer_use", "foul"),
        ("Surveyed by", "Ö. Ak", "inspector", "Ö. Ak"),
        *(
            ("Date", text, "date", datetime.date(2027, 1, 13))
            for text in ("2027-01-13", "13.1.27", "1/13/2027 14:05", "13 Jan 2027", "20270113")
        ),
    ],
)
def test_facts_are_read_as_people_write_them(sheet, heading, cell, field, value):
    read = sheet(f"file;{heading}\na;{cell}\n")
    assert (getattr(read.rows[0].pipe, field), read.doubts) == (value, [])


def test_a_fact_in_doubt_is_named_and_never_guessed(sheet):
    read = sheet("file,date,diameter,length\na,02/01/2027,12,n/a\n")
    assert read.rows[0].pipe.model_dump(exclude_none=True) == {"date_text": "02/01/2027"}
    assert [doubt.count("line 2") for doubt in read.doubts] == [1, 1, 1]
    proven = sheet("file,date,diameter,unit\na,02/01/2027,12,ft\nb,02/13/2027,,\n").rows[0].pipe
    assert (proven.date, proven.diameter) == (datetime.date(2027, 2, 1), 304.8)


def test_a_count_of_days_is_a_date_once_the_column_proves_it(sheet):
    assert sheet("file,date\na,40324\n").rows[0].pipe.date_text == "40324"
    rows = sheet("file,date\n,-\na,40324\nb,45370\n").rows
    assert [row.pipe.date_shown for row in rows] == ["2010-05-26", "2024-03-19"]


def test_a_row_for_another_folder_is_not_applied(sheet, tmp_path):
    (tmp_path / "north").mkdir()
    for file in ("north/0412.mp4", r"D:\cctv\north\0412.mp4", "2026/south/0412"):
        assert sheet(f"file,pipe\n{file},P1\n").rows_for(tmp_path / "south/0412.mp4") == []
    assert sheet("file,pipe\nD:\\cctv\\0412.mp4,P1\n").rows_for(tmp_path / "south/0412.mp4")


@pytest.mark.parametrize(
    ("column", "cells"), [("run", ("2.0", "1")), ("video start", ("1:10", "0"))]
)
def test_a_file_has_a_row_for_each_run(sheet, column, cells):
    rows = sheet(f"file,pipe,{column}\na,P2,{cells[0]}\na,P1,{cells[1]}\n").rows_for(Path("a.mp4"))
    assert [(row.run, row.pipe.id) for row in rows] == [(1, "P1"), (2, "P2")]
    with pytest.raises(TableError, match=r"lines 2 and 3 .* 'run'"):
        sheet("file,pipe\na,P1\na,P2\n").rows_for(Path("a.mp4"))


def test_a_correction_changes_only_the_columns_that_it_has(sheet):
    known = KnownFacts(source_digest="a")
    for text in (
        "file,pipe,street,material,unit\na,P1,High St,clay,ft\n",
        "file,pipe,street\na,P2,\n",
    ):
        known = known.corrected(Settings(), sheet(text).rows)
    known = known.corrected(Settings(), [])
    assert known.pipes[1].model_dump(exclude_none=True) == {"id": "P2", "material": "clay"}
    assert known.unit == "ft"
