"""`sewerlens inspect` and `sewerlens review`."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, progress_bar, say
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.survey.records import Survey

_REMARKS = {
    "inspected": "",
    "unchanged": " (already done)",
    "kept": " (kept, since it has a review; use another --out to inspect again)",
}


def inspect(
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Videos, stills and folders.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the report, or for one each.")],
    surveys: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Each file's pipe, manholes, direction and date."),
    ] = None,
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
    from sewerlens.detection.connect import connect_all
    from sewerlens.survey.archive.batch import Batch
    from sewerlens.survey.report.folder import REPORT
    from sewerlens.survey.report.index import INDEX
    from sewerlens.survey.settings import Settings

    region = _parse_region(counter_region) if counter_region else None
    settings = Settings(
        fps, min_score, unit, region, distance_log, annotated_video, codes=codes, encoding=encoding
    )
    batch = Batch(inputs, out, settings, surveys)
    for note in batch.notes:
        say(note)
    positions = {source: position for position, source in enumerate(batch.sources)}
    failed = False
    with (
        connect_all(
            server, models or (), model_names or (), triton_log=triton_log, meanwhile=batch.warm_up
        ) as clients,
        progress_bar("Inspecting", len(positions)) as show,
    ):
        for outcome in batch.run(
            clients, lambda source, share: show(positions[source] + share, source.path.name)
        ):
            if outcome.survey:
                place = f"{outcome.folder / REPORT}{_REMARKS[outcome.status]}"
                print(printable(f"{outcome.source}: {_summary(outcome.survey)}. Report: {place}"))
                for note in outcome.survey.coverage.notes:
                    say(f"{outcome.source}: {note}")
            if outcome.error:
                say(f"{outcome.source}: {outcome.error}")
                failed = True
    if batch.is_many:
        print(printable(f"Index: {out / INDEX}"))
    raise typer.Exit(1 if failed else 0)


def review(
    file: Annotated[Path, typer.Argument(help="What the report's 'Save review' gave.")],
    report: Annotated[
        Path | None, typer.Option(help="The report's folder, if it has moved.")
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="For the confirmed frames; by default beside the reports.")
    ] = None,
) -> None:
    """Apply an inspector's saved review, and keep the confirmed frames for training."""
    require("survey", "Review")
    from sewerlens.survey.review import apply as job

    applied = job.review(file, report, dataset)
    print(printable(f"Applied to {applied.folder}: {_summary(applied.survey)}"))
    if applied.frames:
        print(printable(f"{applied.frames} confirmed frame(s) of it are in {applied.dataset}"))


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
    counts = Counter(one.label for one in survey.findings)
    if counts:
        kinds = ", ".join(f"{count} {label}" for label, count in counts.most_common())
        text = f"{counts.total()} observation(s): {kinds}"
    else:
        text = f"nothing found (looked for {', '.join(survey.looked_for)})"
    gaps = len(survey.coverage.not_inspected)
    return f"{text}; {gaps} part(s) not inspected" if gaps else text
