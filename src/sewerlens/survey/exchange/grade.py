"""Grades the pipes of a report or an exchange file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from sewerlens.core.errors import UsageError
from sewerlens.standards.grading.grade import Grade
from sewerlens.standards.grading.isybau import grade_isybau
from sewerlens.standards.grading.pacp import grade_pacp, read_grades
from sewerlens.standards.inspections import Inspection
from sewerlens.survey.exchange.sources import AnyPath, read_source

Scheme = Literal["isybau", "pacp"]


@dataclass(frozen=True)
class Grading:
    """A grade for each inspection, in the source's order. `errors` names the pipes left out."""

    pipes: list[Grade]
    notes: list[str]
    errors: list[str]


def grade(
    source: AnyPath,
    scheme: Scheme = "isybau",
    *,
    grades: AnyPath | None = None,
    unreviewed: bool = False,
    recompute: bool = False,
    surveys: AnyPath | None = None,
    encoding: str | None = None,
) -> Grading:
    """Grade each pipe; see docs/grading.md.

    Args:
        source: A report, a folder of reports, or an exchange file.
        scheme: ISYBAU's classes, or PACP's ratings.
        grades: For PACP, a CSV file with the grade of each code.
        unreviewed: Count a model's findings as true, and not only as possible.
        recompute: Ignore the defects' points in a graded ISYBAU file.
        surveys: A sheet or exchange file with the facts that the pipes lack.
        encoding: The code page of tables that are not in Unicode.
    """
    grade_one = grader(scheme, grades, encoding, unreviewed=unreviewed, recompute=recompute)
    log = read_source(source, surveys, encoding)
    if unitless := sum(run.unit is None and bool(run.reach) for run in log.inspections):
        log.notes.append(f"{unitless} pipe(s) have no unit, so their lengths are taken as metres")
    return Grading([*map(grade_one, log.inspections)], log.notes, log.errors)


def grader(
    scheme: Scheme,
    grades: AnyPath | None,
    encoding: str | None,
    *,
    unreviewed: bool = False,
    recompute: bool = False,
) -> Callable[[Inspection], Grade]:
    """The function that grades one inspection."""
    if scheme == "pacp":
        table = read_grades(Path(grades), encoding) if grades else None
        return partial(grade_pacp, grades=table, unreviewed=unreviewed)
    if scheme != "isybau":
        raise UsageError(f"'{scheme}' is no scheme; choose isybau or pacp")
    if grades:
        raise UsageError("a table of grades is only for the scheme pacp")
    return partial(grade_isybau, unreviewed=unreviewed, recompute=recompute)
