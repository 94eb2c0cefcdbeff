"""Applies reviewers' saved files to their reports."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sewerlens.core.errors import ReportError
from sewerlens.core.files import AnyPath, as_paths
from sewerlens.survey.archive.index import Archive
from sewerlens.survey.archive.placing import index_link
from sewerlens.survey.records import Decision, Observation, Picture, Survey
from sewerlens.survey.records.observation import VERDICT
from sewerlens.survey.report.folder import MADE_FROM_RECORDS, ReportFolder
from sewerlens.survey.report.owned import lock_for
from sewerlens.survey.review import format_1
from sewerlens.survey.review.checks import fault_in, reversed_stretch, with_places
from sewerlens.survey.review.decisions import Review
from sewerlens.survey.review.finding import ReportFinder, read_review, review_files
from sewerlens.survey.review.merge import with_decisions


@dataclass(frozen=True)
class Applied:
    """The report's folder and new contents."""

    folder: Path
    survey: Survey

    @property
    def conflicts(self) -> list[str]:
        """A line for each field on which the report's reviewers disagree."""
        subjects: list[tuple[str, Observation | Picture]] = [
            *((f"observation {found.number}", found) for found in self.survey.observations),
            *((f"picture {key}", picture) for key, picture in self.survey.pictures.items()),
        ]
        return [
            f"{name}, {field}: " + " against ".join(map(_said, _sides(subject.decisions, field)))
            for name, subject in subjects
            for field in subject.conflicts
        ]


def review(file: AnyPath, report: AnyPath | None = None) -> Applied:
    """Rewrite the report, its tables and its index.

    Args:
        file: What the report's "Save review" gave.
        report: The report's folder, or one above it; needed only if it cannot be found.
    """
    if Path(file).is_dir():
        raise ReportError(f"{file} is a folder; use review_all for several reviews")
    [result] = review_all(file, report)
    if isinstance(result, ReportError):
        raise result
    return result


def review_all(
    files: AnyPath | Iterable[AnyPath], report: AnyPath | None = None
) -> list[Applied | ReportError]:
    """Like `review`, for files or folders of them. One that fails does not stop the rest."""
    return list(apply_each(as_paths(files), report))


def apply_each(files: Iterable[Path], report: AnyPath | None) -> Iterator[Applied | ReportError]:
    """Each result, once its decisions are on the disk. Each index is written once, at the end."""
    finder = ReportFinder(Path(report) if report else None)
    changed: dict[Path, Archive] = {}
    try:
        for file in review_files(files):
            try:
                saved = read_review(file)
                folder = finder.find(saved, file)
                if archive := finder.archive_around(folder):
                    archive.check()
                    changed[archive.root] = archive
                yield _apply(saved, file, folder)
            except ReportError as error:
                yield error
    finally:
        for archive in changed.values():
            archive.write_index()


def _apply(saved: Review | format_1.FirstReview, file: Path, folder: Path) -> Applied:
    with lock_for(folder):
        report = ReportFolder(folder)
        report.owned.check(MADE_FROM_RECORDS)
        if not report.has_applied(saved.key):
            report.keep_review(saved.key, _checked(saved, file, report))
        survey, _ = report.refresh(index_link(folder))
    return Applied(folder, survey)


def _checked(saved: Review | format_1.FirstReview, file: Path, report: ReportFolder) -> Review:
    then, now = report.machine_at(saved.report_id), report.survey()
    if isinstance(saved, format_1.FirstReview):
        saved = format_1.converted(saved, then, now)
    saved = with_places(saved, *((then, now) if then.report_id == now.report_id else (now, then)))
    fault = fault_in(saved, now, list(report.reviews.values())) or reversed_stretch(
        saved, with_decisions(then, saved.pictures, [saved])
    )
    if fault:
        raise ReportError(f"{file}: {fault}")
    return saved


def _sides(decisions: Iterable[Decision], field: str) -> list[Decision]:
    """A rejection may also be at odds with a new label."""
    fields = (field, "label") if field == VERDICT else (field,)
    return [decision for decision in decisions if decision.field in fields]


def _said(decision: Decision) -> str:
    return f"'{decision.value}'" + (f" by {decision.reviewer}" if decision.reviewer else "")
