"""Keeps account of the surveys that a call leaves without a report, so that none is forgotten."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from sewerlens.core.errors import InputError
from sewerlens.survey.archive.catalog import Catalog
from sewerlens.survey.archive.file_names import FileNames
from sewerlens.survey.archive.index import NOT_REACHED, NotInspected, Unreported
from sewerlens.survey.archive.sheet import Sheet
from sewerlens.survey.archive.updating import Job
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.scan.footage import as_text
from sewerlens.survey.scan.identity import location_of, look_up, stamp_of


class Attempts:
    """What has become of a call's `jobs` so far."""

    def __init__(
        self,
        inputs: Iterable[Path],
        jobs: Sequence[Job],
        sheet: Sheet | None,
        excluded: Iterable[Path] = (),
    ) -> None:
        self._inputs = [Path(os.path.realpath(given)) for given in inputs]
        self._jobs = {location_of(job.files): job for job in jobs}
        self._sheet = sheet
        # A folder of stills is listed under its own path.
        self._excluded = {
            as_text(os.path.realpath(place)) for path in excluded for place in (path, path.parent)
        } - self._jobs.keys()
        self._tried: dict[str, tuple[FootageSeen | None, str | None]] = {}

    def note(self, location: str, footage: FootageSeen | None, error: str | None) -> None:
        """That footage now has its report, or failed with `error`."""
        self._tried[location] = footage, error

    def added_to(self, others: NotInspected, catalog: Catalog) -> NotInspected:
        """The archive's list, with what this call has learned."""
        failed = {
            survey.location or os.path.realpath(survey.source): survey for survey in others.failed
        }
        failed = {place: survey for place, survey in failed.items() if not self._is_gone(place)}
        sizes = {
            (PurePath(entry.source).name, entry.footage.size if entry.footage else None)
            for entry in catalog.entries.values()
        }
        for location, job in self._jobs.items():
            footage, error = self._tried.get(location, (None, NOT_REACHED))
            if location in self._tried:
                failed.pop(location, None)
                # A report that could not be brought up to date is still true of its pipe.
                is_reported = not error or bool(
                    footage and look_up(job.files, footage, catalog.by_identity)
                )
            else:
                is_reported = location in failed or _seems_reported(job, sizes)
            if error and not is_reported:
                failed[location] = Unreported(
                    source=as_text(job.files.path),
                    location=location,
                    why=as_text(error),
                    pipes=tuple(row.pipe for row in job.rows),
                )
        present = [
            *failed,
            *self._jobs,
            *(e.footage.location if e.footage else e.source for e in catalog.entries.values()),
        ]
        return NotInspected(failed=tuple(failed.values()), missing=self._missing(others, present))

    def _is_gone(self, location: str) -> bool:
        if location in self._excluded:
            return True
        return not os.path.lexists(location) and any(
            Path(location).is_relative_to(given) for given in self._inputs
        )

    def _missing(
        self, others: NotInspected, present: list[str]
    ) -> dict[str, tuple[Unreported, ...]]:
        """Each sheet's rows that match none of the footage that is `present`."""
        listed = dict(others.missing)
        if self._sheet and self._jobs:
            pipes: dict[str, Unreported] = {}
            for row in self._sheet.rows:
                before = pipes.get(row.file, Unreported(source=row.file))
                pipes[row.file] = before.model_copy(update={"pipes": (*before.pipes, row.pipe)})
            listed[as_text(os.path.realpath(self._sheet.path))] = tuple(pipes.values())
        if not listed:
            return {}
        names = FileNames(row.source for rows in listed.values() for row in rows)
        paths = [*map(Path, present), *(job.files.path for job in self._jobs.values())]
        matched = {file for path in paths for file in names.matching(path)}
        left = {
            sheet: tuple(row for row in rows if row.source not in matched)
            for sheet, rows in sorted(listed.items())
        }
        return {sheet: rows for sheet, rows in left.items() if rows}


def _seems_reported(job: Job, sizes: set[tuple[str, int | None]]) -> bool:
    """By its name and size, since there was no time to read it."""
    name = as_text(job.files.path.name)
    try:
        return (name, stamp_of(job.files)[1]) in sizes or (name, None) in sizes
    except InputError:
        return False
