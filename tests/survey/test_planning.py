"""What is left out, what would be done, and how far a call has come."""

import shutil
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from sewerlens import Settings, inspect
from sewerlens.core.errors import UsageError
from sewerlens.survey.archive.batch import Batch
from sewerlens.survey.archive.progress import Progress
from sewerlens.survey.archive.threads import Threads
from sewerlens.survey.scan.models import ServedModels
from support.archives import tiny_video, write_sheet
from support.commands import contents, csv_rows, sewerlens

FILES = ("a.mp4", "Logos/city.png", "north/logos/b.png", "north/c.mp4", "[old]/d.mp4")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(*patterns):
    for name in FILES:
        (path := Path("data/videos", name)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return Batch([Path("data/videos")], Path("out"), Settings(), None, list(map(Path, patterns)))


@pytest.mark.parametrize(
    ("pattern", "left_out"),
    [
        ("logos", {"Logos", "north-logos"}),
        ("logo*/", {"Logos", "north-logos"}),
        ("*.png", {"Logos", "north-logos"}),
        ("north\\logos", {"north-logos"}),
        ("./data/videos/north", {"north-logos", "north-c"}),
        ("data/../data/videos/logos", {"Logos"}),
        ("[old]", {"[old]-d"}),
        ("data", set()),
        ("log", set()),
    ],
)
def test_exclude_takes_names_paths_and_wildcards(pattern, left_out):
    batch = planned(pattern)
    assert {job.name for job in planned().jobs} - {job.name for job in batch.jobs} == left_out
    assert bool(batch.notes) == (not left_out)


@pytest.mark.parametrize("pattern", ["videos", ""])
def test_excluding_everything_is_a_wrong_call(pattern):
    with pytest.raises(UsageError, match="exclude"):
        planned(pattern)


def test_a_failure_that_is_excluded_leaves_the_index(client):
    tiny_video(Path("videos/1.mp4"), 1)
    Path("videos/intro.mp4").write_text("no video")
    sheet = write_sheet(Path("videos"), {"1": "P1"})
    for exclude, rows in (((), 2), ("intro.*", 1)):
        inspect("videos", "out", client, surveys=sheet, exclude=exclude)
        assert len(csv_rows(Path("out/pipes.csv"))) == rows


def test_a_dry_run_tells_what_the_real_one_does_and_writes_nothing(client, server, tmp_path):
    for number in (1, 2):
        tiny_video(Path(f"videos/{number}.mp4"), number)
    sheet = write_sheet(Path("videos"), {"1": "P1", "2": "P2"})
    call = ["inspect", "videos", "--out=out", "--surveys", sheet]
    assert sewerlens(*call, "--dry-run").stdout.endswith("In all: 2 to inspect (4 s)\n")
    assert not Path("out").exists()

    inspect("videos", "out", client, surveys=sheet)
    Path("videos/1.mp4").rename("videos/1-moved.mp4")
    shutil.copy(tiny_video(Path("videos/3.mp4"), 3), "videos/4.mp4")
    Path("videos/5.mp4").touch()
    write_sheet(Path("videos"), {"2": "P2-corrected", "3": "P3"})
    before = contents(tmp_path)
    listed = sewerlens(*call, "--dry-run")
    assert (listed.returncode, contents(tmp_path)) == (1, before)
    assert listed.stdout.splitlines() == [
        "videos/1-moved.mp4: to rebuild from the stored scan (2 s)",
        "videos/2.mp4: to rebuild from the stored scan (2 s)",
        "videos/3.mp4: to inspect (2 s)",
        "videos/4.mp4: already done (the same footage as videos/3.mp4)",
        "videos/5.mp4: would fail (video is empty)",
        "In all: 1 to inspect (2 s), 2 to rebuild from the stored scan (4 s), "
        "1 already done, 1 would fail",
    ]
    statuses = [result.status for result in inspect("videos", "out", client, surveys=sheet)]
    assert statuses == ["rebuilt", "rebuilt", "inspected", "unchanged", "failed"]


def test_two_surveys_are_scanned_at_once(client):
    for number in (1, 2):
        tiny_video(Path(f"videos/{number}.mp4"), number)
    sheet = write_sheet(Path("videos"), {"1": "P1", "2": "P2"})
    both, seen = threading.Barrier(2, timeout=300), set()

    def meet(path, share):
        if path not in seen:
            seen.add(path)
            both.wait()

    batch = Batch([Path("videos")], Path("out"), Settings(), sheet)
    with closing(batch.run(Threads(ServedModels([client]), on_progress=meet))) as results:
        assert [result.status for result in results] == ["inspected"] * 2
    assert len(seen) == 2


def test_time_left_goes_by_each_kind_of_file_and_not_by_what_was_already_done():
    sizes = {Path(f"{number}.mpg"): 4000 for number in range(3)}
    sizes |= {Path(f"{number}.mp4"): 1000 for number in range(3)}
    now = 0
    progress = Progress(sizes, lambda: now)

    def finish(name, status):
        survey = SimpleNamespace(coverage=SimpleNamespace(duration=3600))
        progress.finish(SimpleNamespace(source=Path(name), status=status, survey=survey))
        return progress.text

    now = 5000
    assert finish("0.mpg", "unchanged") == "1 of 6 surveys, 1.0 h of about 3.8 h of video"
    now += 300
    assert finish("0.mp4", "inspected") == (
        "2 of 6 surveys, 2.0 h of about 6.0 h of video, about 20 min left"
    )
    progress.advance(Path("1.mpg"), 0.25)
    assert progress.share == pytest.approx(0.4)
