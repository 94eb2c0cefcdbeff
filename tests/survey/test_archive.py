"""Many surveys in one folder: no file of the user's and no pipe is ever lost."""

import itertools
import os
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from sewerlens import Settings, inspect, review
from sewerlens.core.errors import UsageError
from sewerlens.survey.archive import catalog
from sewerlens.survey.archive.batch import Batch
from sewerlens.survey.archive.threads import Threads
from sewerlens.survey.records import Observation, Survey, report_folders
from sewerlens.survey.scan.models import ServedModels
from support.archives import tiny_video, write_sheet
from support.commands import COMMAND, contents, csv_rows
from support.pictures import view
from support.reviews import decisions, save
from support.videos import write_video


class KilledError(BaseException):
    pass


@pytest.fixture
def day(client, tmp_path, monkeypatch):
    """Inspects a folder of tiny videos into `out`. Pipe P1 is in `1.mp4`, and so on."""
    monkeypatch.chdir(tmp_path)

    def run(numbers=(), folder="videos", out="out", **settings):
        for number in numbers:
            tiny_video(tmp_path / folder / f"{number}.mp4", number)
        names = [path.stem for path in (tmp_path / folder).glob("*.mp4")]
        sheet = write_sheet(tmp_path / folder, {name: f"P{name}" for name in names})
        return inspect(folder, out, client, Settings(**settings), sheet)

    return run


def listed(out):
    """By pipe id, whether it has a report."""
    return sorted((row["pipe_id"], bool(row["report"])) for row in csv_rows(out / "pipes.csv"))


def add_crack(folder, path, note="mine"):
    survey = Survey.load(folder)
    added = Observation(id=note, label="crack", frame=next(iter(survey.pictures)))
    return save(path, survey, decisions(added, verdict="accepted", note=note), added=[added])


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        *((name, "videos/1.mp4") for name in ("report_files/a.txt", "distances.csv")),
        *((name, "videos/1.mp4") for name in ("annotated.mp4", "observations.json")),
        *((name, "videos") for name in ("index.html", "observations.csv", "pipes.csv")),
    ],
)
def test_a_users_file_is_refused_first_and_by_name(tmp_path, monkeypatch, name, inputs):
    monkeypatch.chdir(tmp_path)
    tiny_video(tmp_path / "videos/1.mp4", 1)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=f"holds {name.split('/')[0]}, which SewerLens did not"):
        inspect(inputs, ".", settings=Settings(annotated_video=True))
    assert contents(tmp_path) == before


def test_what_a_user_adds_to_a_report_or_changes_in_it_stays(day, tmp_path):
    (tmp_path / "out/1").mkdir(parents=True)
    (tmp_path / "out/1/report.html").write_text("mine")
    [first] = day([1])
    mine = [tmp_path / "out/1/report.html"]
    for name in ("annotated.mp4", "report_files/snapshots/mine.jpg", "report_files/a.txt"):
        (path := first.folder / name).parent.mkdir(exist_ok=True)
        path.write_text("mine")
        mine.append(path)
    assert day(min_score=1)[0].status == "rebuilt"
    mine.append(first.folder / "observations.csv")
    mine[-1].write_text("mine")
    assert "observations.csv has been changed" in day()[0].error
    assert {path.read_text() for path in mine} == {"mine"}
    assert listed(tmp_path / "out") == [("P1", True)]


def test_footage_is_known_by_any_path_and_a_reused_name_drops_no_pipe(day, client, tmp_path):
    day([1, 2], "videos/north")
    shutil.copy("videos/north/2.mp4", "videos/copy.mp4")
    again = [
        *inspect("videos", "out", client),
        *inspect(tmp_path / "videos/north/1.mp4", "out", client),
    ]
    assert [(result.status, result.folder.name) for result in again] == [
        ("unchanged", name) for name in "2121"
    ]
    tiny_video(tmp_path / "videos/north/1.mp4", 3)
    sheet = write_sheet(tmp_path / "videos/north", {"1": "P3"})
    assert inspect("videos/north/1.mp4", "out", client, surveys=sheet)[0].folder.name == "1-2"
    assert listed(tmp_path / "out") == [("P1", True), ("P2", True), ("P3", True)]


def test_a_whole_copy_replaces_the_report_of_one_that_was_cut_short(client, tmp_path):
    (videos := tmp_path / "videos").mkdir()
    frames = [view().pixels[::4, ::4] // (1 + step % 2) for step in range(8)]
    whole = write_video(videos / "1.mkv", frames, "mjpeg", 2).read_bytes()
    (videos / "log.csv").write_text("time,distance\n0,0\n4,1\n")
    sheet = write_sheet(videos, {"1": "P1"})
    for data, is_whole in ((whole[: len(whole) // 2], False), (whole, True)):
        (videos / "1.mkv").write_bytes(data)
        [result] = inspect(videos, tmp_path / "out", client, surveys=sheet)
        assert (result.status, result.error is None) == ("inspected", is_whole)
    assert listed(tmp_path / "out") == [("P1", True)]


def test_a_failure_is_listed_until_its_video_is_repaired_or_deleted(day, client, tmp_path):
    day([1])
    for name in "23":
        (tmp_path / f"videos/{name}.mp4").write_text(name)
    day()
    assert listed(tmp_path / "out") == [("P1", True), ("P2", False), ("P3", False)]
    (tmp_path / "videos/3.mp4").unlink()
    day([2])
    assert listed(tmp_path / "out") == [("P1", True), ("P2", True)]

    sheet = write_sheet(tmp_path / "videos", {"1": "P1", "2": "P2", "4": "P4"})
    inspect("videos/1.mp4", "out", client, surveys=sheet)
    assert listed(tmp_path / "out")[2:] == [("P4", False)]


def test_an_interrupted_call_lists_only_what_has_no_report(day, client, tmp_path):
    day([1, 2])
    tiny_video(tmp_path / "videos/3.mp4", 3)
    sheet = write_sheet(tmp_path / "videos", {name: f"P{name}" for name in "123"})
    batch = Batch([tmp_path / "videos"], tmp_path / "out", Settings(min_score=0.9), sheet)
    with closing(batch.run(Threads(ServedModels([client])))) as results:
        next(results)
    assert listed(tmp_path / "out") == [("P1", True), ("P2", True), ("P3", False)]


def test_a_copy_without_hidden_files_is_whole_and_a_review_opens_only_its_report(
    day, tmp_path, monkeypatch
):
    day([1, 2, 3])
    copy = shutil.copytree("out", tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    review(add_crack(copy / "1", tmp_path / "a.json"), copy)
    opened, entry = [], catalog._entry
    monkeypatch.setattr(catalog, "_entry", lambda *of: opened.append(of[0].path.name) or entry(*of))
    review(add_crack(copy / "2", tmp_path / "b.json"), copy)
    added = [row["pipe_id"] for row in csv_rows(copy / "observations.csv") if row["note"]]
    # Each worker of a cluster reads the brief one, which must spare it the reports and their rows.
    brief = catalog.Catalog(copy, brief=True)
    assert [(entry.rows, entry.table) for entry in brief.entries.values()] == [((), "")] * 3
    assert (added, opened) == (["P1", "P2"], ["2"])


@pytest.mark.parametrize("change", ["threshold", "footage"])
def test_a_kill_at_any_step_loses_nothing_and_the_next_call_mends_it(
    client, tmp_path, monkeypatch, change
):
    video, first = tiny_video(tmp_path / "a.mp4", 1), tmp_path / "first"
    log, replace = tmp_path / "log.csv", os.replace
    inspect(video, first, client, Settings(fps=1, distance_log=log))
    if change == "threshold":
        review(add_crack(first, tmp_path / "a.json"), first)
    else:
        tiny_video(video, 2)
    settings = Settings(fps=1, min_score=1, distance_log=log)
    inspect(video, whole := shutil.copytree(first, tmp_path / "whole"), client, settings)

    for fatal in itertools.count():
        out, steps = shutil.copytree(first, tmp_path / str(fatal)), itertools.count()

        def move(source, target, fatal=fatal, steps=steps):
            if ".partial" not in str(target) and next(steps) == fatal:
                raise KilledError
            replace(source, target)

        with monkeypatch.context() as patch, suppress(KilledError):
            patch.setattr(os, "replace", move)
            inspect(video, out, client, settings)
            break
        inspect(video, out, client, settings)
        assert Survey.load(out) == Survey.load(whole)
        for name in ("report.html", "observations.csv", "distances.csv"):
            assert (out / name).read_bytes() == (whole / name).read_bytes()
        assert [Survey.load(aside) for aside in out.glob("earlier/*")] == (
            [Survey.load(first)] if change == "footage" else []
        )
    assert fatal > 8


def test_four_processes_give_the_same_index_as_one_and_inspect_each_video_once(
    day, client, server, tmp_path
):
    """Two folders' videos have the same names."""
    for number in range(40):
        tiny_video(tmp_path / f"videos/{number % 2}/{number // 2}.mp4", number)
    shutil.copy(tmp_path / "videos/0/log.csv", "videos")
    write_sheet(tmp_path / "videos", {f"{n % 2}/{n // 2}": f"P{n}" for n in range(40)})
    inspect("videos", "alone", client, Settings(fps=0.5), "videos/sheet.csv")
    call = [*COMMAND, "inspect", "videos", "--out=out", "--surveys=videos/sheet.csv", "--fps=0.5"]
    runs = [subprocess.Popen([*call, "--server", server], stdout=-1, text=True) for _ in range(4)]
    lines = [line for run in runs for line in run.communicate()[0].splitlines()]
    assert [run.returncode for run in runs] == [0] * 4
    inspected = [line.split(":")[0] for line in lines if line.endswith("report.html")]
    assert len(inspected) == len(set(inspected)) == 40
    for name in ("index.html", "observations.csv", "pipes.csv"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()


def test_two_calls_at_once_each_with_its_own_file_of_one_name(client, tmp_path):
    def run(number):
        tiny_video(tmp_path / f"{number}/0001.mp4", number)
        sheet = write_sheet(tmp_path / str(number), {"0001": f"P{number}"})
        return inspect(sheet.parent, tmp_path / "out", client, surveys=sheet)

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, (1, 2)))
    assert listed(tmp_path / "out") == [("P1", True), ("P2", True)]


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_work_loses_a_decision_or_a_survey(client, tmp_path, monkeypatch, seed):
    rng, videos, out = random.Random(seed), tmp_path / "videos", tmp_path / "out0"
    files, numbers, replace = {}, itertools.count(1), os.replace
    reported, unapplied, notes = {}, [], set()

    def film():
        """A new pipe, perhaps under a name that has been used."""
        name, number = str(rng.randrange(3)), next(numbers)
        tiny_video(videos / f"{name}.mp4", number)
        files[name] = f"P{number}"
        run(with_sheet=True)

    def run(with_sheet=False, **settings):
        sheet = write_sheet(videos, files) if with_sheet else None
        for result in inspect(videos, out, client, Settings(**settings), sheet):
            assert not result.error
            reported[result.survey.source_digest] = files[result.source.stem]

    def correct():
        files[rng.choice(sorted(files))] += "x"
        run(with_sheet=True)

    def rethreshold():
        run(min_score=rng.choice([None, 0.1, 0.6, 1]), fps=rng.choice([2, 2, 1]))

    def decide():
        folder, note = rng.choice(report_folders(out)), f"n{next(numbers)}"
        survey, path = Survey.load(folder), tmp_path / f"{note}.json"
        if survey.observations and rng.random() < 0.7:
            # By a new reviewer, who has not seen the other notes and so replaces none.
            unseen = rng.choice(survey.observations).model_copy(update={"decisions": ()})
            save(path, survey, decisions(unseen, note, note=note))
        else:
            add_crack(folder, path, note)
        unapplied.append(path)

    def apply():
        for path in rng.sample(unapplied, rng.randint(0, len(unapplied))):
            review(path, out)
            notes.add(path.stem)

    def interrupt():
        steps, fatal = itertools.count(), rng.randrange(25)

        def move(*paths):
            if next(steps) >= fatal:
                raise KilledError
            replace(*paths)

        with monkeypatch.context() as patch, suppress(KilledError):
            patch.setattr(os, "replace", move)
            rng.choice([rethreshold, apply])()

    def copy():
        nonlocal out
        hidden = shutil.ignore_patterns(".*")
        out = shutil.copytree(out, tmp_path / f"out{next(numbers)}", ignore=hidden)

    film()
    steps = [film, correct, rethreshold, decide, decide, apply, apply, interrupt, interrupt, copy]
    for step in rng.sample(steps * 2, 2 * len(steps)):
        step()
        surveys = [Survey.load(folder) for folder in report_folders(out)]
        assert {survey.source_digest: survey.pipe.id for survey in surveys} == reported
        assert listed(out) == sorted((pipe, True) for pipe in reported.values())
        standing = {m.value for s in surveys for found in s.observations for m in found.decisions}
        assert notes <= standing, step.__name__
    assert notes
