"""Reports as the source of `convert`, `grade` and `compare`."""

import pytest
from PIL import Image

from sewerlens import compare, convert, grade
from sewerlens.core.errors import ExchangeError
from sewerlens.core.spreadsheet import write_csv
from sewerlens.standards.formats.choice import read_exchange
from sewerlens.standards.inspections import MODEL_MARK
from sewerlens.survey.records import OBSERVATIONS, Survey
from sewerlens.survey.report.spreadsheet import COLUMNS, observation_rows
from support.commands import csv_rows
from support.exchange import FORMATS, write_log

PIPE = {"id": "P", "upstream_manhole": "A", "downstream_manhole": "B", "direction": "downstream"}
PIPE |= {"date": "2024-03-09", "diameter": 300}
CLASSES = {"roots": "BBA", "open_joint": "BAJ", "obstacle": "BBE", "manhole": "BCE"}


def seen(label, distance, review, **fields):
    code = CLASSES.get(label)
    return {
        "label": label,
        "code": code,
        "distance": distance,
        "review": review,
        "score": 0.9,
    } | fields


def write_report(folder, *observations, pipe=PIPE, gaps=(), unit="m", fault=None):
    extent = {"frames_inspected": 99, "min_distance": 0, "max_distance": 50, "counter_jumps": ()}
    extent |= {"not_inspected": gaps}
    model = {"name": "m", "model_id": "1", "precision": "int8", "min_score": 0.5, "licence": ""}
    frames = {"frames_sampled": 99, "frames_still": 0, "frames_spared": 0, "duration": 100}
    survey = Survey(
        **{"report_id": "r", "source": "in/a.mp4", "source_digest": "d", "frames_per_second": 2},
        models=[model | {"classes": CLASSES}],
        coverage=extent | frames | {"distance_source": "counter", "unit": unit, "fault": fault},
        runs=[extent | {"number": 1, "start_time": 0, "end_time": 100, "pipe": pipe}],
        observations=[
            {"id": str(number), "start_time": 7, "snapshot": "s.jpg"} | found
            for number, found in enumerate(observations)
        ],
        pictures={},
    )
    folder.mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(folder / "s.jpg")
    (folder / OBSERVATIONS).write_text(survey.model_dump_json())
    return folder


def exported(report, to, **options):
    done = convert(report, to, report.parent / f"out-{to}", **options)
    [run] = read_exchange(done.path).inspections
    return done, run


@pytest.mark.parametrize("to", FORMATS)
def test_only_what_is_reviewed_is_written_unless_asked(tmp_path, to):
    report = write_report(
        tmp_path / "report",
        seen("open_joint", 5, "edited", quantity_1=25, end_distance=9, end_time=20),
        seen("obstacle", 12, "rejected"),
        seen("roots", 20, None),
        seen("roots", 30, "conflict", end_distance=32),
        seen("manhole", 49.5, "accepted"),
    )
    done, run = exported(report, to)
    assert (done.waiting, "2 observation(s) still wait" in done.notes[-1]) == (2, True)
    assert list(dict.fromkeys(entry.code for entry in run.entries)) == ["BCD", "BDB", "BAJ", "BCE"]
    joint = run.entries[2]
    assert (joint.char_1, joint.quantity_1, joint.time, run.nodes) == ("A", 25, 7, ("A", "B"))
    assert (run.folder / joint.photo).read_bytes() == (report / "s.jpg").read_bytes()
    assert grade(done.path).pipes[0].text == "at least 2"

    done, run = exported(report, to, unreviewed=True)
    assert {e.distance for e in run.entries if e.review == "unreviewed"} >= {20, 30}
    assert run.waiting == 2
    assert "BBE" not in {entry.code for entry in run.entries}
    assert grade(done.path).pipes[0].text == grade(report).pipes[0].text == "2 to 5"
    assert grade(report, unreviewed=True).pipes[0].text == "3 to 5"


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize(
    ("observations", "options", "code"),
    [
        ([seen("roots", 20, None)], {}, "BDC"),
        ([seen("unusual", 20, "accepted", kind="unusual")], {}, "BDC"),
        ([], {"gaps": [{"reason": "no picture", "start_distance": 3, "end_distance": 9}]}, "BDG"),
        ([], {"fault": "cut short"}, "BDC"),
        ([], {"pipe": PIPE | {"length": 80}}, "BDC"),
    ],
)
def test_an_unfinished_survey_never_reads_as_sound(tmp_path, to, observations, options, code):
    report = write_report(tmp_path / "report", *observations, **options)
    done, run = exported(report, to)
    assert run.last(code)
    for scheme in ("isybau", "pacp"):
        assert (
            grade(report, scheme).pipes[0].highest == grade(done.path, scheme).pipes[0].highest == 5
        )


def test_a_sound_pipe_does(tmp_path):
    done, run = exported(write_report(tmp_path / "report", seen("roots", 2, "rejected")), "isybau")
    assert [entry.code for entry in run.entries] == ["BCD", "BCE"]
    assert grade(done.path).pipes[0].grade == 0


def test_a_reports_own_table_does_not_pass_for_an_operators(tmp_path):
    report = write_report(tmp_path / "report", seen("roots", 20, None, snapshot=None))
    write_csv(tmp_path / "table.csv", COLUMNS, observation_rows(Survey.load(report), "."))
    assert MODEL_MARK in convert(tmp_path / "table.csv", "ribx", tmp_path / "out").path.read_text()


def test_a_folder_of_reports_with_a_damaged_one_and_one_without_facts(tmp_path):
    write_report(tmp_path / "all/a")
    (write_report(tmp_path / "all/b") / OBSERVATIONS).write_text("{")
    bare = write_report(tmp_path / "all/c", pipe={}, unit=None)
    done = convert(tmp_path / "all", "isybau", tmp_path / "out.xml")
    assert (done.pipes, len(done.errors)) == (1, 2)
    with pytest.raises(ExchangeError, match="give pipe_id, direction, unit in the sheet"):
        convert(bare, "isybau", tmp_path / "bare.xml")
    sheet = write_log(tmp_path, "file,pipe_id,direction,unit\na.mp4,Q,upstream,ft\n")
    _, run = exported(bare, "isybau", surveys=sheet)
    assert (run.pipe.id, run.reach) == ("Q", 15.24)


def test_a_model_is_measured_against_the_log_as_it_found_things(tmp_path):
    renamed = {"code": "BAB", "detected": {"label": "obstacle"}}
    report = write_report(
        tmp_path / "report",
        *(seen("roots", 5.4, None), seen("roots", 15, "rejected"), seen("roots", 18, None)),
        *(seen("roots", 22, "accepted"), seen("crack", 30, "edited", **renamed)),
        seen("roots", 35, "added", score=None),
        gaps=[{"reason": "no picture", "start_distance": 40, "end_distance": 50}],
    )
    rows = "P,5,BBA\nP,10,BBA\nP,30.5,BAB\nP,35,BBA\nP,45,BBA\n"
    done = compare(report, write_log(tmp_path, f"pipe_id,distance,code\n{rows}"), tmp_path / "out")
    assert [row["finding"] for row in csv_rows(tmp_path / "out/comparison.csv")] == [
        *("found", "missed", "false alarm", "not logged, unconfirmed", "not logged"),
        *("not logged", "missed", "missed", "not covered"),
    ]
    scores = {score.code: score for score in done.scores}
    roots = scores["BBA"]
    assert (roots.logged, roots.found, roots.confirmed, roots.false_alarms) == (3, 1, 1, 2)
    assert roots.false_alarms_per_100_m == pytest.approx(5, abs=0.1)
    assert (scores["BAB"].recall, scores["BAB"].misnamed) == (0, 1)
    [picture] = (tmp_path / "out/comparison_pictures").iterdir()
    assert picture.name in done.page.read_text()


def test_what_a_model_cannot_find_is_never_gone(tmp_path):
    log = write_log(tmp_path, "pipe_id,date,distance,code\nP,2010-01-01,5,BBF\nP,,9,BBA\n")
    done = compare(log, write_report(tmp_path / "report"), tmp_path / "out")
    assert [(row["status"], row["finding"]) for row in done.rows] == [
        ("not_covered", "not covered"),
        ("only_a", "gone"),
    ]
