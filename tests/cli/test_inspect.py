import json
import shutil
import subprocess
from dataclasses import replace

from sewerlens.survey.records import Survey
from support.commands import COMMAND, csv_rows, sewerlens, wait_until
from support.surveys import SHORT


def test_a_days_work(server, short_video, page, tmp_path):
    (day := tmp_path / "day/north").mkdir(parents=True)
    shutil.copy(short_video, day / "b #1.mp4")
    replace(SHORT, defects=SHORT.defects[:1], rate=2).write(day / "a.mp4")
    (day / "bad.avi").write_bytes(b"no video")
    (tmp_path / "sheet.csv").write_text(
        "file,pipe id,upstream,downstream\nb #1,=P2,M1,M2\na.mp4,P1,,\n"
    )
    call = ["inspect", "day", "--out", "day/out", "--surveys", "sheet.csv", "--server", server]
    first = sewerlens(*call, cwd=tmp_path, without=["torch", "onnx", "onnxruntime"])
    out = tmp_path / "day/out"
    assert first.returncode == 1
    assert first.stderr.splitlines() == [
        "sheet.csv has no row for day/north/bad.avi",
        "day/north/bad.avi: not a readable video, or cut short before its index",
    ]
    rows = csv_rows(out / "observations.csv")
    assert [row["pipe_id"] for row in rows] == ["P1", "'=P2", "'=P2"]
    assert all((out / row["snapshot"]).is_file() for row in rows)

    page.goto((out / "index.html").as_uri())
    assert page.locator("#pipes a").all_inner_texts() == ["=P2", "P1"]
    assert "bad.avi" in page.inner_text("#pipes tbody tr")
    page.click("#pipes a")
    assert "M1" in page.text_content(".facts")
    page.get_by_role("link", name="All pipes").click()
    assert page.url == (out / "index.html").as_uri()

    written = (out / "north-a/report.html").stat().st_mtime_ns
    assert sewerlens(*call, cwd=tmp_path).stdout.count("already done") == 2
    assert (out / "north-a/report.html").stat().st_mtime_ns == written

    survey = Survey.load(out / "north-b #1")
    rejected = [
        {"id": one.id, "label": one.label, "review": "rejected"} for one in survey.observations
    ]
    decided = {"format_version": 1, "report_id": survey.report_id, "observations": rejected}
    (tmp_path / "r.json").write_text(json.dumps(decided))
    assert sewerlens("review", "r.json", "--report", "day/out", cwd=tmp_path).returncode == 0
    page.goto((out / "index.html").as_uri())
    assert page.locator("#pipes a").all_inner_texts() == ["P1", "=P2"]
    assert "bad.avi" in page.inner_text("#pipes tbody tr")

    sewerlens(*call, "--fps", 1, cwd=tmp_path)
    again = Survey.load(out / "north-b #1")
    assert (again.frames_per_second, again.findings) == (1, [])


def test_several_models_feed_one_report(short_video, tiny_bundle, tmp_path):
    models = ["--model", "starter", "--model", tiny_bundle.folder]
    assert sewerlens("inspect", short_video, "--out", tmp_path, *models).returncode == 0
    survey = Survey.load(tmp_path)
    assert survey.models[1].model_id == tiny_bundle.manifest.model_id != survey.models[0].model_id
    assert {"obstacle", "open_joint"} <= {one.label for one in survey.observations}


def test_a_killed_run_leaves_the_earlier_report_whole(server, short_video, report):
    call = ["inspect", short_video, "--out", report, "--server", server, "--fps=4"]
    before = Survey.load(report)
    with subprocess.Popen([*COMMAND, *call]) as run:
        try:
            wait_until(lambda: any(report.glob(".partial-*")))
        finally:
            run.kill()
    assert Survey.load(report) == before
    assert sewerlens(*call).returncode == 0
    assert (Survey.load(report).frames_per_second, list(report.glob(".partial-*"))) == (4, [])
