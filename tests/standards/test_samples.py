"""The public samples, the official schema, and GDAL as an independent reader."""

import os
import shutil
import subprocess
from collections import Counter

import pytest
from lxml import etree

from sewerlens import convert, grade
from sewerlens.standards.formats.choice import read_exchange
from sewerlens.standards.grading.isybau import defect_classes
from support.commands import csv_rows
from support.exchange import FORMATS, SAMPLES, needs_samples, write_log

pytestmark = needs_samples

SCHEMA = SAMPLES / "isybau/schema/1302-metadaten.xsd"
FILES = {
    "isybau": SAMPLES / "isybau/official-example-graded.xml",
    "ribx": SAMPLES / "ribx/rioned-demo-1.3.ribx",
    "en13508": SAMPLES / "en13508-text/example_13508_2.txt",
}
_GDAL_LAYER = "iden_date_zust_inspabwaanlag_optisinspe_rohrl_inspe_rzustand"
COUNTS = {"isybau": (133, 861), "ribx": (2, 49), "en13508": (19, 335)}


@pytest.fixture(scope="module")
def schema():
    return etree.XMLSchema(etree.parse(SCHEMA))


def plain(text):
    try:
        return " ".join(str(float(word)) for word in text.split())
    except ValueError:
        return text.strip()


def xml_values(path):
    """Every value by its place, read without the product."""
    values = {}
    tree = etree.parse(path, etree.XMLParser(remove_comments=True))
    for element in tree.iter():
        element.tag = etree.QName(element).localname
    for element in tree.iter():
        place = tree.getpath(element)
        values |= {f"{place}@{name}": value for name, value in element.items()}
        values[place] = plain(element.text or "")
    return values


def text_values(path):
    values = {}
    for number, block in enumerate(path.read_text("latin-1").split("#B01=")[1:]):
        for table in block.replace("#Z", "").split("#C="):
            names, *rows = (line.split(",") for line in table.split("\n") if line)
            for position, row in enumerate(rows):
                cells = zip(names, row, strict=True)
                values |= {(number, position, name): plain(cell) for name, cell in cells if cell}
    return values


@pytest.mark.parametrize("name", FILES)
def test_a_round_trip_loses_no_field(name, tmp_path):
    done = convert(FILES[name], name, tmp_path / "again")
    assert (done.pipes, done.observations, done.errors, done.left_out) == (*COUNTS[name], [], {})
    values = text_values if name == "en13508" else xml_values
    assert not values(FILES[name]).items() - values(done.path).items()


@pytest.mark.parametrize("name", FILES)
def test_every_sample_goes_to_every_format(name, tmp_path, schema):
    for to in FORMATS:
        log = read_exchange(convert(FILES[name], to, tmp_path / to).path)
        rows = sum(len(run.entries) for run in log.inspections)
        assert (len(log.inspections), rows, log.errors) == (*COUNTS[name], [])
    schema.assertValid(etree.parse(tmp_path / "isybau"))


def test_awkward_pipes_pass_the_schema(tmp_path, schema):
    log = write_log(
        tmp_path,
        "pipe_id,direction,date,video,street,distance,code,continuous,text_1,note\n"
        f"Łódź,U,2020-01-01,a.mp4,{'long ' * 20},-1,BAB,A120,{'wide ' * 20},<\x01>\n"
        "Łódź,U,2021-01-01,a.mp4,,2,BAB,?,,\nŁódź,D,2021-01-01,a.mp4,,,,,,\n",
    )
    done = convert(log, "isybau", tmp_path / "out.xml")
    schema.assertValid(etree.parse(done.path))
    assert [run.pipe.id for run in read_exchange(done.path).inspections] == ["Łódź"] * 3
    assert len(done.left_out) == 3


@pytest.mark.skipif(not (shutil.which("ogr2ogr") or os.getenv("CI")), reason="needs gdal-bin")
@pytest.mark.parametrize("name", FILES)
def test_gdal_finds_the_same_observations(name, tmp_path):
    written = convert(FILES[name], "isybau", tmp_path / "out.xml").path
    command = ["ogr2ogr", "-f", "CSV", tmp_path / "out.csv", f"GMLAS:{written}"]
    command += ["-oo", f"XSD={SCHEMA.resolve()}", _GDAL_LAYER]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    found = Counter(
        (
            float(row["station"]),
            row["inspektionskode"],
            row["kommentar"],
            int(row["positionvon"] or 0) % 12,
        )
        for row in csv_rows(tmp_path / "out.csv")
    )
    entries = (entry for run in read_exchange(FILES[name]).inspections for entry in run.entries)
    assert found == Counter(
        (e.distance, e.code, e.note or "", (e.clock_from or 0) % 12) for e in entries
    )


def test_the_official_example_gets_its_own_classes():
    runs = read_exchange(FILES["isybau"]).inspections
    goals = {"D": "Dichtheit", "S": "Standsicherheit", "B": "Betriebssicherheit"}
    defects = [(entry, run.pipe) for run in runs for entry in run.entries if entry.is_defect]
    for entry, pipe in defects:
        stated = (entry.extra.get(f"Klassifizierung/{goals[g]}/SK{g}vAuto", 0) for g in goals)
        assert defect_classes(entry, pipe).classes == {tuple(map(int, stated))}
    assert len(defects) == 338
    pipes = zip(grade(FILES["isybau"]).pipes, runs, strict=True)
    wrong = [
        own.pipe_id
        for own, run in pipes
        if str(own.grade) != run.extra["Bewertung/KlasseAutomatisch"]
    ]
    assert wrong == ["120005"]
