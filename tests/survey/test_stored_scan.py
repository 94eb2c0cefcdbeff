"""A second call does only the steps whose inputs have changed."""

import os
import shutil

import numpy as np
import pytest

from sewerlens import Settings, inspect
from sewerlens.survey.records import Survey
from sewerlens.survey.scan import models
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.scan.stored import Sampling, Scan
from sewerlens.video.reader import VideoReader
from support.archives import tiny_video
from support.commands import contents, csv_rows
from support.pictures import view
from support.videos import write_video


@pytest.fixture
def _no_server(monkeypatch):
    monkeypatch.setattr(models, "connect_all", lambda *_, **__: pytest.fail("started a server"))


@pytest.mark.usefixtures("_no_server")
def test_a_threshold_table_unit_log_or_sheet_starts_no_server(short_video, report, tmp_path):
    first = Survey.load(report)
    (tmp_path / "codes.csv").write_text("label,code\nobstacle,XYZ\n")
    (tmp_path / "log.csv").write_text("time,distance (m)\n0,100\n10,102\n")
    (tmp_path / "sheet.csv").write_text("file,pipe,material\nshort,P1,clay\n")

    def again(sheet=None, **settings):
        [result] = inspect(short_video, report, settings=Settings(**settings), surveys=sheet)
        assert result.status == "rebuilt"
        return result.survey

    distance = first.observations[0].distance
    assert again(min_score=1).observations == ()
    assert again(codes=tmp_path / "codes.csv").observations[0].code == "XYZ"
    assert again(unit="ft").observations[0].distance == pytest.approx(distance / 0.3048, abs=0.2)
    logged = again(distance_log=tmp_path / "log.csv")
    assert logged.observations[0].distance == pytest.approx(100 + distance, abs=0.1)
    assert again().observations == first.observations
    assert again(tmp_path / "sheet.csv").pipe.material == "clay"

    before = contents(report)
    [result] = inspect(short_video, report)
    assert (result.status, result.survey.pipe.id, contents(report)) == ("unchanged", "P1", before)


def test_a_rebuilt_report_equals_one_made_at_once(client, short_video, report, tmp_path):
    """Its pictures, clips and counter are read from the video again, without the models."""
    (log := tmp_path / "log.csv").write_text("time,distance\n0,0\n10,2\n")
    out = tmp_path / "out"
    inspect(short_video, out, client, Settings(min_score=1, distance_log=log))
    inspect(short_video, out, client, Settings(min_score=1))
    shutil.rmtree(out / "report_files/frames")
    (out / "report_files/frames").mkdir()
    for kept in (report / "report_files/frames").glob("00000[0-5]*"):
        shutil.copy(kept, out / "report_files/frames")
    shutil.copytree(report / "report_files/clips", out / "report_files/clips")
    last = Survey.load(report).observations[-1]
    (out / last.clip).unlink()

    [result] = inspect(short_video, out, client)
    assert (result.status, result.survey.observations) == (
        "rebuilt",
        Survey.load(report).observations,
    )
    assert contents(out / "report_files/frames") == contents(report / "report_files/frames")
    assert csv_rows(out / "distances.csv") == csv_rows(report / "distances.csv")
    with VideoReader(out / last.clip) as clip:
        assert len(list(clip.frames(0))) > 5


def test_other_sampling_or_a_file_changed_anywhere_is_scanned_again(client, tmp_path):
    video = tiny_video(tmp_path / "a.mp4", 1)
    video.write_bytes(video.read_bytes() + (5 << 20).to_bytes(4) + b"free" + bytes((5 << 20) - 8))

    def status(**settings):
        settings = Settings(distance_log=tmp_path / "log.csv", **settings)
        return inspect(video, tmp_path / "out", client, settings)[0].status

    assert [status(), status(fps=1), status(fps=1, min_score=0.01)] == ["inspected"] * 3
    video.touch()
    assert [status(fps=1), status(fps=1)] == ["rebuilt", "unchanged"]
    times = video.stat()
    with video.open("r+b") as file:
        file.seek(3 << 19)
        file.write(b"repaired")
    os.utime(video, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert status(fps=1) == "inspected"


def test_a_slow_rate_still_finds_what_every_frame_shows(client, tmp_path):
    frames = [np.roll(view().pixels, 3 * second, axis=1) for second in range(13)]
    video = write_video(tmp_path / "a.mp4", frames, rate=1)
    (log := tmp_path / "log.csv").write_text("time,distance\n0,0\n13,0.1\n")
    [result] = inspect(video, tmp_path / "out", client, Settings(fps=0.25, distance_log=log))
    assert "obstacle" in [found.label for found in result.survey.findings]


def test_every_field_of_a_frame_is_stored(tmp_path):
    grid, seen = np.arange(6, dtype=np.uint8).reshape(2, 3), [Detection("a", 0.5, (1, 2, 3, 4))]
    frames = [
        ScannedFrame(0.5, (8, 6), seen, (1.5, 2), roll=None),
        ScannedFrame(1, (8, 6), novelty=grid),
    ]
    Scan(models=(), sampling=Sampling(fps=2), frames=frames).save(tmp_path / "scan")
    first, second = Scan.load(tmp_path / "scan").frames
    assert (first, second.novelty.tolist()) == (frames[0], grid.tolist())
    (tmp_path / "scan").write_bytes((tmp_path / "scan").read_bytes()[:-20])
    assert Scan.load(tmp_path / "scan") is None
