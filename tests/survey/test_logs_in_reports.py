"""The operator's log, from the video to the page, the comparison and an exchange file."""

import pickle
import shutil

import pytest

from sewerlens import Settings, compare, convert, inspect, review
from sewerlens.rendering.clip import Clip
from sewerlens.rendering.pipe import Defect
from sewerlens.survey.archive.batch import Batch
from sewerlens.survey.logs.captions.reading import read_captions
from sewerlens.survey.records import picture_file
from sewerlens.survey.scan.footage import FootageFiles
from support.archives import tiny_video, write_sheet
from support.captions import captioned
from support.commands import csv_rows, sewerlens
from support.exchange import write_log
from support.reports import HOSTILE
from support.reviews import decisions, save
from support.videos import write_video

ROUTE = ((0, 0, 0), (3, 0.55, 0), (6, 0.55, 0), (10, 1.4, 0), (13, 1.4, 0))
CAPTIONS = {
    (0, 2): ["Root Street", "Manhole 12"],
    (4, 6): ["Obstacle in the invert", "at 6 o'clock"],
    (11, 13): ["1,40 m BAB B A Riss, längs", "von 10 bis 2 Uhr"],
}


@pytest.fixture(scope="module")
def inspected(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("captions")
    pictures = []
    for time, _, view in Clip((Defect("obstacle", 0.8),), ROUTE, (384, 288), rate=2).frames():
        shown = (lines for (start, end), lines in CAPTIONS.items() if start <= time < end)
        pictures.append(captioned(view.pixels, next(shown, []), (0.05, 0.25), share=0.06))
    video = write_video(folder / "0412.mp4", pictures, rate=2)
    [result] = inspect(video, folder / "report", client, Settings(captions=True))
    return result


@pytest.fixture
def report(inspected, tmp_path):
    return shutil.copytree(inspected.folder, tmp_path / "report")


def test_captions_become_entries_and_never_observations(inspected):
    survey, log = inspected.survey, inspected.survey.operator_log
    assert [(e.code, e.distance, e.clock_from, e.clock_to, e.unit) for e in log.entries] == [
        ("BBE", 0.55, 6, None, "m"),
        ("BAB", 1.4, 10, 2, "m"),
    ]
    assert [entry.time for entry in log.entries] == pytest.approx([5, 12], abs=0.9)
    assert all((inspected.folder / picture_file(key)).exists() for key in log.frames)
    assert "crack" not in [found.label for found in survey.observations]
    assert "BAB" not in [row["code"] for row in csv_rows(inspected.folder / "observations.csv")]
    assert "Root Street / Manhole 12" in (inspected.folder / "report.html").read_text()
    assert any(y1 < 80 < y2 and x1 < 100 < x2 for x1, y1, x2, y2 in log.caption_regions(4))
    assert not any(y1 < 80 < y2 for _, y1, _, y2 in log.caption_regions(8))


def test_a_pass_of_their_own_reads_the_same_captions(inspected):
    captions = read_captions(FootageFiles(inspected.source), lambda share: None)
    assert captions == inspected.survey.operator_log.captions


def test_the_log_feeds_compare_and_convert(report, tmp_path):
    rows = compare(report, None, tmp_path / "compared").rows
    assert {("BBE", "found"), ("BAB", "missed")} <= {(row["code"], row["finding"]) for row in rows}
    written = csv_rows(convert(report, "csv", tmp_path / "log.csv", operator=True).path)
    assert [(row["code"], row["distance"]) for row in written] == [("BBE", "0.55"), ("BAB", "1.4")]
    assert (tmp_path / written[0]["photo"]).exists()


def test_a_new_log_needs_no_scan_and_keeps_the_review(inspected, report, client, tmp_path, page):
    first = inspected.survey.observations[0]
    review(
        save(tmp_path / "r.json", inspected.survey, decisions(first, verdict="accepted")), report
    )
    log = write_log(tmp_path, f'pipe_id,distance (m),code,note\nP7,1.0,BBA,"{HOSTILE}"\n')
    [result] = inspect(inspected.source, report, client, Settings(logs=[log]))
    assert (result.status, result.survey.report_id) == ("rebuilt", inspected.survey.report_id)
    assert (result.survey.pipe.id, result.survey.observations[0].review) == ("P7", "accepted")
    [entry] = result.survey.operator_log.entries
    assert (entry.label, entry.time) == ("roots", pytest.approx(8, abs=0.6))

    [again] = inspect(inspected.source, report, client)
    assert (again.status, again.survey) == ("unchanged", result.survey)
    page.goto(f"{(report / 'report.html').as_uri()}#operator-log-1")
    assert HOSTILE in page.locator("#logged-L1").inner_text()
    assert page.locator(".logged-cards img").evaluate("image => image.naturalWidth") == 384

    (report / "report_files/operator_log.json").unlink()
    [without] = inspect(inspected.source, report, client)
    assert without.survey.operator_log is None


def test_logs_find_pipes_that_an_earlier_sheet_named(client, tmp_path):
    videos, out = tmp_path / "videos", tmp_path / "reports"
    for number in (1, 2):
        tiny_video(videos / f"{number}.mp4", number)
    inspect(videos, out, client, surveys=write_sheet(videos, {"1.mp4": "A", "2.mp4": "B"}))
    (logs := tmp_path / "logs").mkdir()
    (logs / "a.csv").write_text("pipe_id,distance (m),code\nB,0.2,BAB\nA,far,BBA\n")
    (logs / "b.xml").write_text("")
    batch = Batch([videos], out, Settings(logs=[logs]), None)
    jobs = pickle.loads(pickle.dumps(batch.jobs))
    assert [[log.pipe.id for log in job.logs] for job in jobs] == [[], ["B"]]
    assert ["a.csv, line 3" in batch.errors[0], "is empty" in batch.errors[1]] == [True, True]


def test_wrong_calls(inspected, tmp_path):
    log = write_log(tmp_path, "distance,code\n1,BAB\n")
    done = sewerlens("inspect", inspected.source, "--out", tmp_path / "a", "--logs", log, "b.xml")
    assert (done.returncode, "b.xml: no such file" in done.stderr) == (1, True)
    assert not (tmp_path / "a").exists()
    done = sewerlens("compare", log, "--out", tmp_path / "b")
    assert (done.returncode, "holds no operator's log" in done.stderr) == (2, True)
