import json

import pytest

from sewerlens import Settings, inspect, review
from sewerlens.core.errors import TableError
from sewerlens.survey.codes import read_codes
from sewerlens.survey.records import Codes
from support.commands import csv_rows, json_lines, sewerlens
from support.pictures import jpeg


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("label,code\nroots,07\nFett ö,NA\n", "utf-8"),
        ("Our codes;;\r\n\r\nDefect; Code ;Remark\r\nroots;07;\r\nFett ö;NA;x\r\n;;\r\n", "cp1252"),
        ("EN 13508-2\tClass name\n07\troots\nNA\tFett ö\n07\tTree Roots\n", "utf-16"),
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_codes(tmp_path / "a.csv") == {"roots": Codes(code="07"), "Fett ö": Codes(code="NA")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,code\nroots,A\nRoot,B\n", "line 3: 'Root' already has other codes, on line 2"),
        ("label,code\n,A\n", "line 2: no label"),
        ("label,kode\nroots,A\n", "found no codes"),
        ("roots,A\n", "no header row"),
    ],
)
def test_a_wrong_table_names_the_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(TableError, match=cause):
        read_codes(tmp_path / "a.csv")


def test_the_codes_reach_detections_reports_and_reviews(server, client, tmp_path, page):
    (table := tmp_path / "codes.csv").write_text("label,code,pacp\nObstacles,=X1,\nrat,V,VR\n")
    (still := tmp_path / "a.jpg").write_bytes(jpeg())
    done = sewerlens("detect", still, "--json", "--codes", table, "--server", server)
    assert json_lines(done.stdout)[0]["detections"][0]["code"] == "=X1"

    out = tmp_path / "out"
    inspect(still, out, client)
    [outcome] = inspect(still, out, client, Settings(codes=table))
    assert [(row["code"], row["pacp"]) for row in csv_rows(out / "observations.csv")] == [
        ("'=X1", "OB")
    ]
    page.goto((out / "report.html").as_uri())
    page.click("#show-report")
    assert ("=X1" in page.inner_text("body"), "EN 13508" in page.inner_text("body")) == (
        True,
        False,
    )

    edit = {"id": outcome.survey.observations[0].id, "label": "rat", "review": "edited"}
    decided = {"format_version": 1, "report_id": outcome.survey.report_id, "observations": [edit]}
    (out / "r.json").write_text(json.dumps(decided))
    [changed] = review(out / "r.json").survey.observations
    assert (changed.code, changed.pacp) == ("V", "VR")
