"""Brings one survey's report up to date."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sewerlens.core.drafts import draft_folder
from sewerlens.core.errors import InputError, ModelReplacedError
from sewerlens.core.versioned import write_versioned
from sewerlens.survey.archive.placing import Destination, Placed, index_link, publish
from sewerlens.survey.archive.sheet import SheetRow
from sewerlens.survey.facts import KnownFacts
from sewerlens.survey.inspection import Inspection
from sewerlens.survey.logs.stored import GivenInspection
from sewerlens.survey.records import CodeTable, Survey
from sewerlens.survey.records.layout import ANNOTATED_VIDEO, PIPE_FACTS, TRACKED
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.report.folder import ALWAYS_WRITTEN, ReportFolder
from sewerlens.survey.report.observations import Observations
from sewerlens.survey.report.owned import lock_for
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.models import Models
from sewerlens.survey.settings import Settings

Status = Literal["inspected", "rebuilt", "unchanged", "failed"]

# During a rolling upgrade both models answer, for as long as it takes to replace every server.
_UPGRADE_WAITS_SECONDS = (0, 1, 2, 5, 10, 20, *[30] * 20)


@dataclass(frozen=True)
class SurveyResult:
    """What became of one survey.

    Attributes:
        source: The video, or the folder of stills.
        folder: Where its report is.
        status: `inspected`: the models were asked. `rebuilt`: the report was made again from the
            stored scan. `unchanged`: it was already there. `failed`: there is no new report.
        survey: The contents of `observations.json`, unless it failed.
        error: Why it failed, or what part of the footage could not be read.
        notes: What the user should know, though nothing failed.
    """

    source: Path
    folder: Path
    status: Status
    survey: Survey | None
    error: str | None
    notes: tuple[str, ...] = ()

    @property
    def observations(self) -> Observations:
        """Those that stand. Raises if the survey failed, so that it cannot pass as sound pipe."""
        if self.survey is None:
            raise InputError(f"{self.source}: {self.error}")
        return Observations.of([(self.survey, self.folder)])


@dataclass(frozen=True)
class Job:
    """A survey's footage, the name for its folder, and its part of the sheet and logs."""

    files: FootageFiles
    name: str
    rows: Sequence[SheetRow]
    logs: Sequence[GivenInspection] = ()

    def check_files(self) -> None:
        """Raise `InputError` if it is a folder with nothing to inspect."""
        if self.files.path.is_dir() and not self.files.stills:
            raise InputError("no images or videos in this folder")

    def with_typed_path(self) -> "Job":
        """It keeps the name that the user gave it, though its path is then made a full one."""
        return replace(self, files=replace(self.files, typed=self.files.source))


@dataclass(frozen=True)
class Updater:
    """What all the surveys of a call share. `codes` is the table that `settings` names."""

    destination: Destination
    models: Models
    settings: Settings
    codes: CodeTable

    def update(
        self, job: Job, footage: FootageSeen, on_progress: Callable[[float], None]
    ) -> SurveyResult:
        """Hold the footage's lock. If a model is replaced meanwhile, the survey starts again."""
        for wait in _UPGRADE_WAITS_SECONDS:
            try:
                status, placed = self._update(job, footage, on_progress)
            except ModelReplacedError:
                for _ in range(wait):
                    on_progress(0)
                    time.sleep(1)
            else:
                fault, notes = placed.survey.coverage.fault, tuple(_notes(placed, job.rows))
                return SurveyResult(
                    job.files.path, placed.folder, status, placed.survey, fault, notes
                )
        raise InputError("the server answers with two different models; let its upgrade finish")

    def inspection(
        self, job: Job, footage: FootageSeen, on_progress: Callable[[float], None]
    ) -> Inspection:
        """The survey, with its report so far and this call's corrections. Nothing is written."""
        report = self.destination.report_of(job.files, footage)
        known = report.facts if report else KnownFacts(source_digest=footage.hash)
        facts = known.corrected(self.settings, job.rows)
        return Inspection(
            job.files,
            footage,
            report,
            facts,
            self.settings,
            self.codes,
            self.models,
            on_progress,
            job.logs,
        )

    def _update(
        self, job: Job, footage: FootageSeen, on_progress: Callable[[float], None]
    ) -> tuple[Status, Placed]:
        inspection = self.inspection(job, footage, on_progress)
        report, facts = inspection.report, inspection.facts
        if report and inspection.is_current():
            survey, has_changed = _correct(report.path, inspection)
            return "rebuilt" if has_changed else "unchanged", Placed(report.path, survey)

        if report:
            report.owned.check(written_with(self.settings))
        out = self.destination.out
        with draft_folder(out, out) as hidden:
            (draft := hidden / "records").mkdir()
            scan, is_new = inspection.write(draft)
            write_versioned(facts, draft / PIPE_FACTS)
            if report:
                with lock_for(folder := report.path):
                    placed = Placed(folder, publish(draft, folder, index_link(folder)))
            else:
                placed = self.destination.add(draft, job.name, footage, scan)
        return "inspected" if is_new else "rebuilt", placed


def written_with(settings: Settings) -> tuple[str, ...]:
    """The names that a report takes in its folder."""
    return (*ALWAYS_WRITTEN, *([ANNOTATED_VIDEO] if settings.annotated_video else []))


def _correct(folder: Path, inspection: Inspection) -> tuple[Survey, bool]:
    """For a report whose observations stand: its pipe facts, and where its footage is."""
    with lock_for(folder):
        report = ReportFolder(folder)
        if (located := inspection.located(report.machine)) != report.machine:
            write_versioned(located, folder / TRACKED)
            report = ReportFolder(folder)
        return report.refresh(index_link(folder), inspection.facts)


def _notes(placed: Placed, rows: Sequence[SheetRow]) -> Iterator[str]:
    survey, named = placed.survey, [row.run for row in rows]
    yield from survey.coverage.notes
    yield from survey.operator_log.notes if survey.operator_log else ()
    if placed.set_aside:
        yield f"the report of the earlier footage is now in {placed.set_aside}"
    if rows and named != [run.number for run in survey.runs]:
        yield (
            f"the footage has {len(survey.runs)} run(s), but the sheet has a row for run "
            f"{' and '.join(map(str, named))}; give each pipe a row with its 'run' or 'video_start'"
        )
