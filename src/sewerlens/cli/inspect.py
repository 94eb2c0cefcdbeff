"""`sewerlens inspect` and `sewerlens review`."""

import re
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, progress_bar, say
from sewerlens.core.errors import ReportError, UsageError
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.survey.archive.batch import Batch
    from sewerlens.survey.archive.tasks import Workers
    from sewerlens.survey.archive.updating import SurveyResult
    from sewerlens.survey.records import Survey
    from sewerlens.survey.scan.models import Models

_REMARKS = {"inspected": "", "rebuilt": " (from the stored scan)", "unchanged": " (already done)"}
_PLANS = {
    "inspected": "to inspect",
    "rebuilt": "to rebuild from the stored scan",
    "unchanged": "already done",
    "failed": "would fail",
}
# Where no terminal shows the bar, as in a job's log.
_PROGRESS_LINE_SECONDS = 60

_OTHERS = {"unusual": "unusual stretch(es)", "feature": "feature(s)"}
_NO_REFERENCE = {
    "too_short": "too short to look for unusual stretches",
    "no_features": "this server or model cannot look for unusual stretches",
}


def inspect(
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Videos, stills and folders.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the report, or for one each.")],
    surveys: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A sheet or exchange file with each video's pipe facts."),
    ] = None,
    logs: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...", help="The operator's logs: exchange files, CSVs or folders."
        ),
    ] = None,
    captions: Annotated[
        bool, typer.Option("--captions", help="Read the operator's entries from the picture.")
    ] = False,
    distance_log: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Time and distance, in place of the counter.")
    ] = None,
    counter_region: Annotated[
        str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Where the counter is, in pixels.")
    ] = None,
    unit: Annotated[Literal["m", "ft"] | None, typer.Option(help="Of the distances.")] = None,
    fps: Annotated[float, typer.Option(help="Frames to take from a second of video.")] = 2.0,
    annotated_video: Annotated[
        bool, typer.Option("--annotated-video", help="Also write the survey with boxes.")
    ] = False,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="NAME",
            readable=False,
            help="A folder or file to leave out; repeatable.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be done, and write nothing.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Surveys at once on this machine; by default two.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the surveys on this Dask cluster.")
    ] = None,
    codes: options.Codes = None,
    encoding: options.Encoding = None,
    min_score: options.MinScore = None,
    server: options.Server = None,
    model_names: options.ModelNames = None,
    models: options.Models = None,
    triton_log: options.TritonLog = False,
) -> None:
    """Turn survey videos, or folders of stills, into reports for an inspector."""
    require("survey", "Inspection")
    if scheduler is not None:
        require("cluster", "--scheduler")
    if scheduler and jobs:
        raise UsageError("--jobs is for one machine; on a cluster, each worker has --nthreads")
    from sewerlens.survey.archive.batch import Batch
    from sewerlens.survey.archive.progress import Progress
    from sewerlens.survey.archive.threads import SURVEYS_AT_ONCE, Threads
    from sewerlens.survey.logs.files import LOG_SUFFIXES
    from sewerlens.survey.report.pipes import INDEX
    from sewerlens.survey.scan.models import choose_models
    from sewerlens.survey.settings import Settings

    region = _parse_region(counter_region) if counter_region else None
    # An option takes one value, so the rest of `--logs a.xml b.xml` arrives among the inputs.
    further = [path for path in inputs if logs and path.suffix.lower() in LOG_SUFFIXES]
    inputs = [path for path in inputs if path not in further]
    if not inputs:
        raise UsageError("only logs were given; name the videos too")
    settings = Settings(
        fps,
        min_score,
        unit,
        region,
        distance_log,
        annotated_video,
        codes=codes,
        encoding=encoding,
        logs=(*(logs or ()), *further),
        captions=captions,
    )
    batch = Batch(inputs, out, settings, surveys, exclude or ())
    for note in (*batch.notes, *batch.errors):
        say(note)
    with ExitStack() as stack:
        choice = server, models or (), model_names or ()
        if dry_run:
            raise typer.Exit(_list_work(batch, choose_models(stack, *choice)))
        progress = Progress(batch.sizes)
        show = stack.enter_context(progress_bar("Inspecting", 1, time_left=len(batch.jobs) == 1))

        def advance(path: Path, share: float) -> None:
            progress.advance(path, share)
            show(progress.share, path.name if len(batch.jobs) == 1 else progress.text)

        workers: Workers
        if scheduler is not None:
            from sewerlens.survey.archive.cluster import Cluster

            workers = Cluster(scheduler, *choice, triton_log=triton_log, on_note=say)
        else:
            chosen = choose_models(stack, *choice, triton_log=triton_log)
            workers = Threads(chosen, min(jobs or SURVEYS_AT_ONCE, len(batch.jobs)), advance)
        has_failed, said_at = bool(batch.errors), time.monotonic()
        for result in stack.enter_context(closing(batch.run(workers))):
            _print_result(result)
            has_failed |= bool(result.error)
            progress.finish(result)
            show(progress.share, progress.text)
            if not sys.stderr.isatty() and time.monotonic() - said_at > _PROGRESS_LINE_SECONDS:
                say(progress.text)
                said_at = time.monotonic()
    if scheduler:
        say(progress.text)
    if batch.is_many:
        print(printable(f"Index: {out / INDEX}"))
    raise typer.Exit(1 if has_failed else 0)


def _print_result(result: "SurveyResult") -> None:
    from sewerlens.survey.records.layout import REPORT

    if result.survey:
        place = f"{result.folder / REPORT}{_REMARKS[result.status]}"
        print(printable(f"{result.source}: {_summary(result.survey)}. Report: {place}"))
    for line in filter(None, (*result.notes, result.error)):
        say(f"{result.source}: {line}")


def _list_work(batch: "Batch", models: "Models") -> int:
    """Print what would be done, and give the exit status."""
    from sewerlens.survey.archive.forecast import forecast
    from sewerlens.survey.archive.progress import length_text

    def with_details(text: str, seconds: float, remark: str = "") -> str:
        details = length_text(seconds) if seconds else remark
        return f"{text} ({details})" if details else text

    counts: Counter[str] = Counter()
    lengths = dict.fromkeys(_PLANS, 0.0)
    for job, status, seconds, remark in forecast(batch, models):
        stills = f"{len(job.files.stills)} still(s)" if job.files.stills else ""
        plan = with_details(_PLANS[status], seconds, remark or stills)
        print(printable(f"{job.files.path}: {plan}"))
        counts[status] += 1
        lengths[status] += seconds
    totals = (
        with_details(f"{counts[status]:,} {plan}", lengths[status])
        for status, plan in _PLANS.items()
        if counts[status]
    )
    print(f"In all: {', '.join(totals)}")
    return 1 if counts["failed"] else 0


def review(
    files: Annotated[
        list[Path], typer.Argument(help="What 'Save review' gave, or folders of such files.")
    ],
    report: Annotated[
        Path | None, typer.Option(help="The report's folder, if it has moved.")
    ] = None,
) -> None:
    """Apply saved reviews to their reports."""
    require("survey", "Review")
    from sewerlens.survey.review.apply import apply_each

    failed = False
    conflicts: dict[Path, list[str]] = {}
    for applied in apply_each(files, report):
        if isinstance(applied, ReportError):
            say(applied)
            failed = True
            continue
        print(printable(f"Applied to {applied.folder}: {_summary(applied.survey)}"))
        conflicts[applied.folder] = applied.conflicts
    for folder, lines in conflicts.items():
        for line in lines:
            say(f"{folder}: conflict in {line}; decide it again in the report")
    raise typer.Exit(1 if failed else 0)


def _parse_region(text: str) -> tuple[int, int, int, int]:
    if not re.fullmatch(r"\s*\d+(\s*,\s*\d+){3}\s*", text):
        raise UsageError(
            f"the counter's region must be four pixel values, x1,y1,x2,y2; not '{text}'"
        )
    x1, y1, x2, y2 = map(int, text.split(","))
    return x1, y1, x2, y2


def _summary(survey: "Survey") -> str:
    if not survey.coverage.frames_inspected:
        return "not inspected"
    counts = Counter(found.label for found in survey.findings)
    others: Counter[str] = Counter(
        found.kind for found in survey.standing if found.kind != "defect"
    )
    if counts:
        kinds = ", ".join(f"{count} {label}" for label, count in counts.most_common())
        text = f"{counts.total()} observation(s): {kinds}"
    else:
        text = "no defect named" if others else "nothing found"
        text += f" (looked for {', '.join(survey.looked_for)})"
    text += "".join(f"; {others[kind]} {name}" for kind, name in _OTHERS.items() if others[kind])
    lacks = dict.fromkeys(_NO_REFERENCE.get(run.reference or "") for run in survey.runs)
    text += "".join(f"; {lack}" for lack in lacks if lack)
    if log := survey.operator_log:
        text += (
            f"; the operator logged {len(log.entries)}"
            if log.entries
            else "; no logged entry found"
        )
    if len(survey.runs) > 1:
        text = f"{len(survey.runs)} runs; {text}"
    gaps = len({gap.start_time or gap.image for run in survey.runs for gap in run.not_inspected})
    return f"{text}; {gaps} part(s) not inspected" if gaps else text
