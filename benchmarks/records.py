"""Times a rebuild from the stored scan, work in a large folder of reports, and a harvest."""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import samples
from timing import CACHE, SEWERLENS, machine, row, run, table

from sewerlens.survey.archive.index import Archive
from sewerlens.survey.archive.sheet import read_sheet
from sewerlens.survey.records import Survey
from sewerlens.survey.records.layout import OBSERVATIONS, SCAN, TRACKED

Rows = Iterator[tuple[str, str]]


def rebuild(cache: Path, scratch: Path, minutes: int) -> Rows:
    """Of a survey a tenth as long, and then of the whole."""
    for length in dict.fromkeys((max(1, minutes // 10), minutes)):
        yield from _rebuilt(cache, scratch / f"{length}-minutes", length)


def _rebuilt(cache: Path, out: Path, minutes: int) -> Rows:
    """At a higher threshold: first with the clips that are new, then with none."""
    command = (*SEWERLENS, "inspect", samples.video(cache, minutes), "--out", out)
    yield f"`inspect`, {minutes} min", f"{run(*command).seconds:.1f} s"
    yield "Its scan", f"{(out / SCAN).stat().st_size / 1e6:.2f} MB"
    higher, clips = ("--min-score", Survey.load(out).models[0].min_score + 0.1), _clips(out)
    seconds = run(*command, *higher).seconds
    count = len(Survey.load(out).observations)
    yield f"Rebuilt with {count} observations, {_clips(out) - clips} new clips", f"{seconds:.1f} s"
    yield "Rebuilt with no new clip", f"{run(*command).seconds:.1f} s"
    yield "Nothing has changed", f"{run(*command).seconds:.1f} s"


def archive(cache: Path, scratch: Path, reports: int) -> Rows:
    """One real report, among copies of its records under other ids."""
    videos, out = scratch / "videos", scratch / "reports"
    videos.mkdir()
    shutil.copy(samples.video(cache, 1), videos / "real.mp4")
    run(*SEWERLENS, "inspect", videos, "--out", out)
    for count in (1, reports):
        _fill(out, count)
        Archive(out).write_index()
        seconds = [_review(out, scratch / f"{count}-{turn}.json") for turn in range(3)]
        yield (
            f"`review` of one file, among {count:,} report(s)",
            f"{statistics.median(seconds):.2f} s",
        )
    for count in (reports // 10, reports):
        files = [videos / f"{number}" / "0001.mp4" for number in range(count)]
        lines = (f"{file.parent.name}/{file.name},P{file.parent.name}\n" for file in files)
        (sheet := scratch / "sheet.csv").write_text("file,pipe_id\n" + "".join(lines))
        started = time.perf_counter()
        read_sheet(sheet).match(files)
        yield f"Reading and matching a sheet of {count:,}", f"{time.perf_counter() - started:.2f} s"


def harvest(cache: Path, scratch: Path, reports: int) -> Rows:
    """Copies of a minute's report with an operator's log, under other ids."""
    video, log, first = samples.video(cache, 1), scratch / "log.csv", scratch / "logged"
    entries = (f"{video.name},{entry}\n" for entry in ("1.5,BBA", "4.5,BBE", "6.5,BBC"))
    log.write_text("video,distance,code\n" + "".join(entries))
    run(*SEWERLENS, "inspect", video, "--logs", log, "--out", first)
    digest = Survey.load(first).source_digest
    for count in dict.fromkeys((max(1, reports // 10), reports)):
        folder, out = scratch / f"{count}-logged", scratch / f"{count}-harvested"
        for number in range(count):
            for path in shutil.copytree(first, folder / str(number)).rglob("*.json"):
                path.write_text(path.read_text("utf-8").replace(digest, f"{number:032}"), "utf-8")
        seconds = run(*SEWERLENS, "dataset", "harvest", folder, "--out", out).seconds
        frames = len(list(out.rglob("*.jpg")))
        yield f"`dataset harvest`, {frames} frames from {count} report(s)", f"{seconds:.1f} s"


def _clips(report: Path) -> int:
    return len(list(report.glob("report_files/clips/*")))


def _fill(out: Path, count: int) -> None:
    real = Survey.load(out / "real")
    for name in (OBSERVATIONS, TRACKED):
        text = (out / "real" / name).read_text("utf-8")
        for number in range(1, count):
            (path := out / f"copy-{number}" / name).parent.mkdir(parents=True, exist_ok=True)
            own = text.replace(real.source_digest, f"{number:032}").replace(
                "real.mp4", f"{number}.mp4"
            )
            path.write_text(own, "utf-8")


def _review(out: Path, file: Path) -> float:
    survey = Survey.load(out / "real")
    first = survey.observations[0]
    decision = {
        "id": file.stem.replace("-", "x"),
        "observation": first.id,
        "field": "note",
        "value": file.stem,
        "seen": [made.id for made in first.decisions],
    }
    named = {"source_digest": survey.source_digest, "report_id": survey.report_id}
    file.write_text(json.dumps({"format_version": 2, **named, "decisions": [decision]}))
    return run(*SEWERLENS, "review", file, "--report", out).seconds


def main() -> None:
    """Print a Markdown table, row by row."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--minutes", type=int, default=60, help="of the survey that is rebuilt; 0 leaves it out")
    add("--reports", type=int, default=5000, help="in the large folder; 0 leaves it out")
    add("--harvested", type=int, default=20, help="reports to harvest; 0 leaves it out")
    add("--cache", type=Path, default=CACHE, help="for the videos")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}.\n\n{table(('Job', 'Result'))}", end="")
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {rebuild: options.minutes, archive: options.reports, harvest: options.harvested}
        for part, size in sizes.items():
            for cells in part(options.cache, Path(scratch), size) if size else ():
                print(row(cells), end="", flush=True)


if __name__ == "__main__":
    main()
