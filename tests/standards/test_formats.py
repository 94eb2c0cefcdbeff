import json
import sqlite3
from pathlib import Path

import pyogrio
import pytest
import shapely

from sewerlens import convert, grade
from sewerlens.core.errors import ExchangeError, UsageError
from sewerlens.standards.formats.choice import read_exchange
from sewerlens.standards.spans import spans_of
from sewerlens.survey.archive.sheet import read_sheet
from support.commands import csv_rows, sewerlens
from support.exchange import FORMATS, LOG, write_log


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    return {to: convert(write_log(folder), to, folder / to).path for to in FORMATS}


def changed(path, tmp_path, old, new, encoding="latin-1"):
    text = path.read_text(encoding)
    assert old in text
    (tmp_path / "changed").write_text(text.replace(old, new, 1), encoding)
    return tmp_path / "changed"


def meaning(path):
    runs = [run.in_metres() for run in read_exchange(path).inspections]
    facts = ("id", "direction", "date", "material", "sewer_use", "street", "inspector")
    fields = ("code", "quantity_1", "clock_from", "clock_to", "time", "photo", "note")
    return [
        (
            *(getattr(run.pipe, name) for name in facts),
            *(run.nodes, run.video, round(run.pipe.diameter)),
            [
                (
                    *(span.start, span.end, bool(span.entry.at_joint)),
                    *(span.entry.char_1, span.entry.char_2),
                    *(getattr(span.entry, name) for name in fields),
                )
                for span in spans_of(run.entries)
            ],
        )
        for run in runs
    ]


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("to", FORMATS)
def test_any_format_converts_to_any(files, tmp_path, source, to):
    done = convert(files[source], to, tmp_path / "out")
    assert not done.errors
    assert meaning(done.path) == meaning(write_log(tmp_path))


def test_each_format_says_things_its_own_way(files):
    isybau = "".join(files["isybau"].read_text("latin-1").split())
    assert "<Inspektionsrichtung>U<" in isybau
    assert "<KnotenZulauf>0012<" in isybau
    assert "<PositionVon>09</PositionVon><PositionBis>00<" in isybau
    assert "<Station>13.50</Station><Timecode>01031000<" in isybau
    assert "<Station>30.48<" in isybau
    ribx = "".join(files["ribx"].read_text("latin-1").split())
    assert "<AAB>0013</AAB><AAD>0012</AAD>" in ribx
    assert "<AAK>B</AAK>" in ribx
    assert "<A>BCE</A><B>A</B><D>0012</D>" in ribx
    assert "<J>A1</J><M>p2.jpg</M><N>a.mp4|01:02:05</N>" in ribx
    text = files["en13508"].read_bytes()
    assert text.startswith(b"#A1=ISO-8859-1\r\n")
    assert b"\r\n13.5,BBA,C,,25,,10,2,B1,,,01:03:10\r\n" in text
    pipes = csv_rows(files["pacp"] / "PACP_Inspections.csv")
    assert [(p["Direction"], p["IsImperial"], p["Height"]) for p in pipes] == [
        ("U", "0", "300"),
        ("D", "1", "12"),
    ]
    rows = csv_rows(files["pacp"] / "PACP_Conditions.csv")
    assert " ".join(row["PACP_Code"] + row["Continuous"] for row in rows) == (
        "AMH CL RMBS01 DAGS RMBF01 AMH AMH H MSA"
    )
    assert (rows[7]["Distance"], rows[7]["Value_1st_Dimension"]) == ("100", "2")
    assert rows[1]["Remarks"].startswith("'=")


def test_a_french_file_with_its_own_marks_and_overlapping_stretches(tmp_path):
    (tmp_path / "f.txt").write_bytes(
        '#A1=ISO-8859-1\n#A2=fr\n#A3=;\n#A4=,\n#A5="\n#B01=AAA;AAB;AAD;AAF;AAK;AAJ\n'
        'T1;R2;R1;R2;B;"Allée; nord"\n#B02=ABF;ZZZ\n2020-01-31;x\n#C=J;A;I;G;F\n'
        'A1;BAB;1,5;3\nA1;BAB;2;9;"two\nlines"\nB1;BAB;2,5;9\nB1;BAB;4;3\nA;BXQ;5\n'
        "#B01=AAA\nT2\n#C=A;I\nBBA;1".encode("latin-1")
    )
    log = read_exchange(tmp_path / "f.txt")
    first, second = log.inspections
    assert (first.pipe.street, first.pipe.upstream_manhole) == ("Allée; nord", "R1")
    assert [(s.start, s.end) for s in spans_of(first.entries)] == [(1.5, 4), (2, 2.5), (5, 5)]
    assert (second.pipe.id, len(second.entries)) == ("T2", 1)
    assert "BXQ (1)" in log.notes[0]
    assert "1 continuous mark(s) have no partner" in log.notes[1]
    convert(tmp_path / "f.txt", "en13508", tmp_path / "same")
    assert read_exchange(tmp_path / "same").inspections[0].extra["ZZZ"] == "x"
    done = convert(tmp_path / "f.txt", "isybau", tmp_path / "other")
    assert done.left_out["ZZZ"] == 1
    assert "T2 is left out: give direction in the sheet" in done.errors[0]
    assert b"<InspektionsKode>BXQ<" in done.path.read_bytes()


def test_a_plain_log_as_people_type_it(tmp_path):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "1:05;4,2;BAB").replace("\uff1b", ";")
    text = f"pipe_id;direction;time;distance;code\nA;D;{wide}\nA;down;70;5;BBA\nB;north;0;1;BBC\n"
    log = read_exchange(write_log(tmp_path, text))
    entries = [(entry.time, entry.distance, entry.code) for entry in log.inspections[0].entries]
    assert entries == [(65, 4.2, "BAB"), (70, 5, "BBA")]
    assert "line 4: direction: 'north' is neither upstream nor downstream" in log.notes[-1]


def test_the_newer_namespace_is_read(files, tmp_path):
    old, new = "http://www.ofd-hannover.la/Identifikation", "http://www.bfr-abwasser.de"
    newer = changed(files["isybau"], tmp_path, old, new)
    newer = changed(newer, tmp_path, "<Station>", "<Index>1</Index><Station>")
    done = convert(newer, "isybau", tmp_path / "out")
    assert meaning(newer) == meaning(done.path) == meaning(files["isybau"])
    assert done.left_out == {"Index": 1}
    assert old in done.path.read_text("latin-1")


def test_isybau_master_data_place_a_pipe_and_frames_become_times(files, tmp_path):
    def node(name, x):
        point = (
            f"<Knoten><Punkt><Rechtswert>{x}</Rechtswert><Hochwert>7</Hochwert></Punkt></Knoten>"
        )
        shape = f"<Geometriedaten>{point}</Geometriedaten><CRSLage>ETRS89_UTM32</CRSLage>"
        return f"<Objektbezeichnung>{name}</Objektbezeichnung><Geometrie>{shape}</Geometrie>"

    ends = "<KnotenZulauf>0012</KnotenZulauf><KnotenAblauf>0013</KnotenAblauf>"
    edge = f"<Objektbezeichnung>007</Objektbezeichnung><Kante>{ends}<Laenge>51</Laenge></Kante>"
    master = "".join(
        f"<AbwassertechnischeAnlage>{record}</AbwassertechnischeAnlage>"
        for record in (edge, node("0012", 1), node("0013", 2))
    )
    path = changed(files["isybau"], tmp_path, "</Kennungen>", f"</Kennungen><S>{master}</S>")
    path = changed(path, tmp_path, "<Timecode>00010500</Timecode>", "<Frame>150</Frame>")
    path = changed(path, tmp_path, "<FilmObjekte>", "<Frame><fps>30</fps></Frame><FilmObjekte>")
    log = read_exchange(path)
    pipe = log.inspections[0].pipe
    assert (log.crs, pipe.length, pipe.upstream_x, pipe.downstream_x) == ("EPSG:25832", 51, 1, 2)
    assert log.inspections[0].entries[1].time == 5


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("isybau", "<Station>4.20<", "<Station>four<", "Station is 'four', not a number"),
        ("ribx", "<G>09<", "<G>13<", "G is 13, not an hour from 1 to 12"),
        ("en13508", "2024-03-09", "2024-13-13", "ABF is '2024-13-13', not a date"),
        ("csv", ",4.2,", ",4.2.1,", "distance cannot be read"),
    ],
)
def test_a_bad_pipe_is_named_by_line_and_the_others_go_on(files, tmp_path, name, old, new, cause):
    path = changed(files[name], tmp_path, old, new)
    line = next(n for n, text in enumerate(path.read_text("latin-1").split("\n"), 1) if new in text)
    done = convert(path, "csv", tmp_path / "out.csv")
    [error] = done.errors
    assert error.startswith(f"{path}, line {line}: ")
    assert cause in error
    assert {row["pipe_id"] for row in csv_rows(done.path)} == {"008"}


def test_the_pipes_before_a_cut_are_read(files, tmp_path):
    (tmp_path / "cut").write_bytes(files["ribx"].read_bytes()[:-100])
    log = read_exchange(tmp_path / "cut")
    assert [run.pipe.id for run in log.inspections] == ["007"]
    assert "not well-formed" in log.errors[0]


def test_entities_are_never_expanded(files, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    doctype = f'<!DOCTYPE DATA [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]><DATA'
    path = changed(changed(files["ribx"], tmp_path, "<DATA", doctype), tmp_path, "007", "&x;")
    with pytest.raises(ExchangeError, match="DOCTYPE is not allowed"):
        read_exchange(path)


def test_a_mandatory_field_is_asked_for_and_a_sheet_gives_it(files, tmp_path):
    log = write_log(tmp_path, "Pipe;Distance (ft);Code\n007;10,5;BAB B A\n")
    with pytest.raises(
        ExchangeError, match="give upstream_manhole, downstream_manhole, direction, date"
    ):
        convert(log, "ribx", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    # Another survey knows the pipe, but not which way this one went.
    with pytest.raises(ExchangeError, match="give direction, date in"):
        convert(log, "ribx", tmp_path / "out", surveys=files["isybau"])
    sheet = write_log(tmp_path, "pipe_id,us,ds,direction,date\n007,A,B,D,31.1.2024\n", "sheet.csv")
    [run] = read_exchange(convert(log, "ribx", tmp_path / "out", surveys=sheet).path).inspections
    assert (run.nodes, run.entries[0].distance, run.entries[0].char_2) == (("A", "B"), 3.2, "A")


def test_an_input_is_never_overwritten(files):
    for to in ("csv", "pacp"):
        with pytest.raises(UsageError, match="is an input"):
            convert(files[to], to, files[to])


def layer(path, name):
    about, _, shapes, columns = pyogrio.raw.read(path, layer=name)
    return about["crs"], shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


def test_the_map_puts_observations_along_their_pipes(tmp_path):
    log, out = write_log(tmp_path), tmp_path / "map.gpkg"
    with pytest.raises(UsageError, match="--crs"):
        convert(log, "gpkg", out)
    convert(log, "gpkg", out, crs="EPSG:25832")
    crs, lines, pipes = layer(out, "pipes")
    assert (crs, [line.length for line in lines]) == ("EPSG:25832", [50, 60])
    assert list(pipes["grade"]) == [pipe.text for pipe in grade(log).pipes]
    _, points, found = layer(out, "observations")
    at = {code: (point.x, point.y) for code, point in zip(found["code"], points, strict=True)}
    # The first run went against the flow, and the second stopped short of its 60 m.
    assert at["BBA"] == pytest.approx((500024, 5700032), abs=0.01)
    assert at["BAC"] == pytest.approx((500030, 5700070.48), abs=0.01)
    with sqlite3.connect(out) as database:
        database.execute("create table mine (a integer)")
    with pytest.raises(UsageError, match="other layers"):
        convert(log, "gpkg", out, crs="EPSG:25832")


def test_a_file_that_names_its_system_is_projected(files, tmp_path):
    path = changed(files["ribx"], tmp_path, "<gml:Point", '<gml:Point srsName="EPSG:25832"')
    convert(path, "gpkg", tmp_path / "map.gpkg", crs="EPSG:4326")
    _, lines, _ = layer(tmp_path / "map.gpkg", "pipes")
    assert lines[0].coords[0] == pytest.approx((9, 51.451), abs=0.001)


def test_a_run_whose_flow_is_not_known_still_has_its_nodes(files, tmp_path):
    path = changed(files["ribx"], tmp_path, "<AAK>B</AAK>", "")
    for source in (path, files["ribx"]):
        convert(source, "gpkg", tmp_path / "map.gpkg", crs="EPSG:25832")
        _, points, _ = layer(tmp_path / "map.gpkg", "observations")
        assert points[0].coords[0] == (500030, 5700040)
    sheet = write_log(tmp_path, "pipe_id,direction\n007,upstream\n")
    done = convert(path, "isybau", tmp_path / "out", surveys=sheet)
    assert meaning(done.path) == meaning(files["isybau"])


def test_the_commands(tmp_path):
    log = write_log(tmp_path, LOG.replace(",100,", ",far,"))
    done = sewerlens("convert", log, "--to", "ribx", "--out", tmp_path / "out.ribx")
    assert (done.returncode, done.stdout) == (
        1,
        f"{tmp_path}/out.ribx: 1 pipe(s), 6 observation(s)\n",
    )
    assert "line 8" in done.stderr
    done = sewerlens("grade", tmp_path / "out.ribx", "--scheme", "isybau", "--json")
    assert json.loads(done.stdout).items() >= {"pipe_id": "007", "grade": 4}.items()
    done = sewerlens("compare", write_log(tmp_path), tmp_path / "out.ribx", "--out", tmp_path)
    assert (done.returncode, "3 unchanged, 1 not covered" in done.stdout) == (0, True)


@pytest.mark.parametrize("name", FORMATS)
def test_an_exchange_file_stands_in_for_the_sheet(files, name):
    [row] = read_sheet(files[name]).rows_for(Path("videos/A.mkv"))
    assert (row.pipe.id, row.pipe.direction, row.pipe.diameter) == ("007", "upstream", 300)


def test_a_video_called_after_a_pipe_gets_what_all_its_surveys_share(tmp_path):
    log = write_log(
        tmp_path, "pipe_id,direction,street,distance,code\nP,U,Elm,1,BAB\nP,D,Elm,2,BAB"
    )
    [row] = read_sheet(log).rows_for(Path("P.mp4"))
    assert row.pipe.model_dump(exclude_unset=True) == {"id": "P", "street": "Elm"}
