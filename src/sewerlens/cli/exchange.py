"""`sewerlens convert`, `sewerlens grade` and `sewerlens compare`."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, say
from sewerlens.cli.tables import print_table
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.standards.grading.grade import Grade

_SOURCE = "A report, a folder of reports, or an exchange file."
_MOST_TO_SETTLE = 3

Source = Annotated[Path, typer.Argument(readable=False, help=_SOURCE)]
Surveys = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A sheet or exchange file with facts that the pipes lack."),
]
Scheme = Annotated[Literal["isybau", "pacp"], typer.Option(help="How pipes are graded.")]
Grades = Annotated[
    Path | None, typer.Option(metavar="CSV", help="For pacp: the grade of each code.")
]


def convert(
    source: Source,
    to: Annotated[
        Literal["isybau", "ribx", "en13508", "pacp", "csv", "gpkg"],
        typer.Option(help="The format."),
    ],
    out: Annotated[Path, typer.Option(help="The file to write; for pacp, a folder.")],
    unreviewed: Annotated[
        bool, typer.Option("--unreviewed", help="Add what waits for review, marked as a model's.")
    ] = False,
    operator: Annotated[
        bool, typer.Option("--operator", help="Write the operator's log that the reports hold.")
    ] = False,
    surveys: Surveys = None,
    crs: Annotated[
        str | None, typer.Option(help="For gpkg: the coordinate system, such as EPSG:25832.")
    ] = None,
    scheme: Scheme = "isybau",
    grades: Grades = None,
    encoding: options.Encoding = None,
) -> None:
    """Write observations in an asset system's format, or as a map."""
    _prepare("Converting")
    from sewerlens.survey.exchange import convert as job

    done = job.convert(
        source,
        to,
        out,
        unreviewed=unreviewed,
        operator=operator,
        surveys=surveys,
        crs=crs,
        scheme=scheme,
        grades=grades,
        encoding=encoding,
    )
    print(printable(f"{done.path}: {done.pipes} pipe(s), {done.observations} observation(s)"))
    _finish(done.notes, done.errors)


def grade(
    source: Source,
    scheme: Scheme = "isybau",
    as_json: options.AsJson = False,
    grades: Grades = None,
    unreviewed: Annotated[
        bool, typer.Option("--unreviewed", help="Count what waits for review as true.")
    ] = False,
    recompute: Annotated[
        bool, typer.Option("--recompute", help="Ignore the points in a graded ISYBAU file.")
    ] = False,
    surveys: Surveys = None,
    encoding: options.Encoding = None,
) -> None:
    """Grade each pipe, or give the range that its grade could take."""
    _prepare("Grading")
    from sewerlens.survey.exchange import grade as job

    done = job.grade(
        source,
        scheme,
        grades=grades,
        unreviewed=unreviewed,
        recompute=recompute,
        surveys=surveys,
        encoding=encoding,
    )
    if as_json:
        for pipe in done.pipes:
            print(json.dumps(vars(pipe)))
    else:
        rows = [_grade_row(pipe) for pipe in sorted(done.pipes, key=lambda pipe: pipe.sort_key)]
        header = list(rows[0])
        print_table(header, ([*row.values()] for row in rows), left=(0, len(header) - 1))
    _finish(done.notes, done.errors)


def _grade_row(pipe: "Grade") -> dict[str, object]:
    row: dict[str, object] = {"pipe_id": pipe.pipe_id, "date": pipe.date or "", "grade": pipe.text}
    if pipe.scheme == "isybau":
        row["points"] = pipe.details["points"]
    else:
        row |= {group: pipe.details[group]["quick"] for group in ("structural", "maintenance")}
        row |= {name: pipe.details["overall"][name] for name in ("rating", "index")}
    if pipe.grade == "not known":  # Their zeros would look like a sound pipe's.
        row |= dict.fromkeys(list(row)[3:], "")
    more = len(pipe.to_settle) - _MOST_TO_SETTLE
    named = [*pipe.to_settle[:_MOST_TO_SETTLE], *([f"{more} more"] if more > 0 else [])]
    return row | {"to_settle": "; ".join(named)}


def compare(
    a: Source,
    out: Annotated[Path, typer.Option(help="The folder for comparison.html and comparison.csv.")],
    b: Annotated[
        Path | None,
        typer.Argument(readable=False, help="Another; by default the operator's log in A."),
    ] = None,
    job: Annotated[
        Literal["log", "history"] | None,
        typer.Option(
            help="Measure a model against a log, or show what changed. By default, guessed."
        ),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(help="Metres by which the same observation may differ, once lined up.")
    ] = 1.0,
    surveys: Surveys = None,
    encoding: options.Encoding = None,
) -> None:
    """Compare a report with the operator's log, or a survey with an earlier one."""
    _prepare("Comparing")
    from sewerlens.survey.exchange.compare import compare as run

    done = run(a, b, out, job=job, tolerance=tolerance, surveys=surveys, encoding=encoding)
    findings = ", ".join(f"{count} {name}" for name, count in done.findings.most_common())
    print(
        printable(
            f"{done.paired} pipe(s) paired: {findings or 'no observations'}. Page: {done.page}"
        )
    )
    if done.scores:
        print_table(
            ("code", "logged", "found", "recall", "false alarms", "per 100 m"),
            (
                (
                    *(score.code, score.logged, score.found, _figure(score.recall, ".0%")),
                    *(score.false_alarms, _figure(score.false_alarms_per_100_m, ".1f")),
                )
                for score in done.scores
            ),
        )
    _finish(done.notes, done.errors)


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _finish(notes: list[str], errors: list[str]) -> None:
    for line in (*notes, *errors):
        say(line)
    raise typer.Exit(1 if errors else 0)


def _prepare(job: str) -> None:
    require("survey", job)
    # A city's records are millions of lasting objects, which Python would search again and again.
    gc.set_threshold(100_000)
