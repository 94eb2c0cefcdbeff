from pathlib import Path

import pytest

from sewerlens.core.errors import TableError, UsageError
from sewerlens.core.spreadsheet import write_csv
from sewerlens.survey.archive.sheet import read_sheet
from sewerlens.survey.distance.log import read_log


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("text", "encoding", "unit"),
    [
        ("time,distance\n0,0.5\n61.5,1200.25\n", "utf-8", None),
        ("Time (s);Distance [m]\r\n0;0,5\r\n;\r\n61,5;1.200,25\r\n", "utf-8-sig", "m"),
        (
            "Crawler log, Süd\n\ntilt\tDistance_ft\tTime\n1\t1200.25\t1:01.5\n2\t.5\t00:00:00",
            "utf-16",
            "ft",
        ),
        ('time_ms, distance\n0, 0.5 m\n9000, n/a\n61500,"1,200.25 m"\n', "cp1252", "m"),
        ("time,distance\n[s],[m]\n# start\n0,0.5\n61.5,1\xa0200.25\n", "utf-8", "m"),
        ("time,distance,unit,image\n0,0.5,ft,\n1,,ft,\n61.5,1200.25,ft,\n", "utf-8", "ft"),
    ],
)
def test_logs_as_people_save_them_read_alike(tmp_path, text, encoding, unit):
    assert read_log(saved(tmp_path, text, encoding)) == ([(0, 0.5), (61.5, 1200.25)], unit)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("when,where\n1,2", "no header row"),
        ("time,distance\n", "no readings"),
        ("time,distance\n1,2,5", "line 2: more values than headings"),
        ('time,distance\n1,"1,200"', "decimals or thousands"),
        ("time;distance\n1.000;2", "line 2: the point in '1.000' could mark decimals or thousands"),
        ("time;distance\n0.5;1,250", "decimals or thousands"),
        ("time,distance\n1.2.3,2", "not a number"),
        ("time,distance\n2024-01-02 10:00:00,1", "not a time in the video"),
        ("time,distance\n#REF!,2", "not a number"),
        ("time,distance\n1,20 cm", "m or ft"),
        ("time,distance,Distance (ft)\n1,2,3", "rename one"),
    ],
)
def test_a_wrong_log_names_the_cause(tmp_path, text, cause):
    with pytest.raises(TableError, match=cause):
        read_log(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("999;0,5\n1.000;1,250", (1000, 1.25)),
        ("0.500;0,5\n1.000;1,250", (1, 1.25)),
        ("0;0.50\n1.000;1.250", (1, 1.25)),
        ("1;1,250", (1, 1.25)),
        ("1.000.000;1'200.5", (1e6, 1200.5)),
    ],
)
def test_a_logs_other_numbers_tell_decimals_from_thousands(tmp_path, rows, last):
    assert read_log(saved(tmp_path, f"time;distance\n{rows}"))[0][-1] == last


@pytest.mark.parametrize(
    ("pipe", "code_page"),
    [
        ("Łódź-12", "cp1250"),
        ("Dvořák-3", "cp1250"),
        ("Źródło", "cp1250"),
        ("Д-12", "cp1251"),
        ("Søgade-1", "cp1252"),
        ("Kadıköy", "cp1254"),  # noqa: RUF001
        ("Süd-1", "cp850"),
        ("管路-1", "shift_jis"),
    ],
)
def test_an_id_is_right_or_its_code_page_is_asked_for(tmp_path, pipe, code_page):
    text = f"file;pipe\na.mp4;{pipe}\n"
    for encoding, named in (("utf-8", None), ("utf-8", code_page), (code_page, code_page)):
        assert read_sheet(saved(tmp_path, text, encoding), named).rows[0].pipe.id == pipe
    with pytest.raises(TableError, match="--encoding"):
        read_sheet(saved(tmp_path, text, code_page))


def test_windows_1252_needs_no_option_where_no_id_is_in_doubt(tmp_path):
    path = saved(tmp_path, "file;pipe\nChêne.mp4;Große Allée-7\n", "cp1252")
    assert [(row.file, row.pipe.id) for row in read_sheet(path).rows] == [
        ("Chêne.mp4", "Große Allée-7")
    ]
    with pytest.raises(UsageError, match="'polish' is not an encoding"):
        read_sheet(path, "polish")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("file", ["Süd 1.mp4", "SÜD 1", "D:\\cctv\\Süd 1.MP4"])
def test_a_sheet_finds_its_file_and_keeps_ids_as_typed(tmp_path, file, encoding):
    text = "File;Pipe ID;US MH;Downstream manhole;Direction;Date;Unit;Crew\n"
    text += f"{file};007;A;B;D/S;01/02/2027;Feet;x\n"
    sheet = read_sheet(saved(tmp_path, text, encoding))
    [row] = sheet.rows_for(Path("day/Su\u0308d 1.mp4"))
    facts = row.pipe.model_dump(exclude_none=True)
    assert list(facts.values()) == ["007", "A", "B", "downstream", "01/02/2027"]
    assert (row.unit, sheet.unused, sheet.rows_for(Path("other.mp4"))) == ("ft", ["Crew"], [])


def test_equal_names_are_told_apart_by_their_folders(tmp_path):
    sheet = read_sheet(saved(tmp_path, "file,pipe\nmon/1.mp4,A\ntue/1.mp4,B\n"))
    assert sheet.rows_for(Path("in/tue/1.mp4"))[0].pipe.id == "B"
    assert sheet.rows_for(Path("in/1.mp4")) == []


def test_text_never_becomes_a_formula(tmp_path):
    write_csv(tmp_path / "a.csv", ["a"] * 5, [["=1+1", "-x", "@y", -0.5, None]])
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+1,'-x,'@y,-0.5,"
