"""A day's work: a report for each survey, and an index over them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sewerlens.client.client import Client
from sewerlens.core.errors import InputError, ReportError, UsageError
from sewerlens.core.files import UniqueNames
from sewerlens.detection.connect import connect_all
from sewerlens.survey.archive.finding import find_surveys
from sewerlens.survey.archive.sheet import read_sheet
from sewerlens.survey.codes import read_codes
from sewerlens.survey.distance import ocr
from sewerlens.survey.inspection import inspect_survey, is_current
from sewerlens.survey.observations import TrackingSettings
from sewerlens.survey.records import OBSERVATIONS, Survey
from sewerlens.survey.report.folder import (
    OBSERVATIONS_CSV,
    finish_interrupted,
    has_review,
    is_whole,
)
from sewerlens.survey.report.index import INDEX, INDEX_STATE, write_index
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.footage import FootageFiles, as_text
from sewerlens.survey.settings import Settings

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class SurveyResult:
    """What became of one survey.

    Attributes:
        source: The video, or the folder of stills.
        folder: Where its report is.
        status: `unchanged`: the report was already there. `kept`: it was made with another model
            or other settings, but has a review. `failed`: there is no new report.
        survey: The contents of `observations.json`, unless it failed.
        error: Why it failed, or what part of the footage could not be read.
    """

    source: Path
    folder: Path
    status: Literal["inspected", "unchanged", "kept", "failed"]
    survey: Survey | None
    error: str | None


def inspect(
    inputs: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    clients: Client | Sequence[Client] = (),
    settings: Settings | None = None,
    surveys: AnyPath | None = None,
) -> list[SurveyResult]:
    """Write a report for each survey. One that fails does not stop the rest.

    Args:
        inputs: Videos, stills, and folders of either.
        out: The folder for the report, or for a subfolder for each when there are several.
        clients: One for each model; by default the starter, in an embedded Triton.
        settings: For every survey.
        surveys: A CSV that gives each file its pipe, manholes, direction, date and unit.
    """
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    batch = Batch(paths, Path(out), settings or Settings(), Path(surveys) if surveys else None)
    with ExitStack() as stack:
        given = [clients] if isinstance(clients, Client) else clients
        return list(
            batch.run(
                given or stack.enter_context(connect_all(None, (), (), meanwhile=batch.warm_up))
            )
        )


class Batch:
    """Plans the work, so that a wrong call is refused before any server starts.

    `notes` tells of files and sheet rows that found no partner.
    """

    def __init__(
        self, inputs: list[Path], out: Path, settings: Settings, sheet: Path | None
    ) -> None:
        self._codes = read_codes(Path(settings.codes), settings.encoding) if settings.codes else {}
        finish_interrupted(out)
        self.notes: list[str] = []
        found = find_surveys(inputs, self.notes.append)
        # A folder of videos grows from day to day, so even with one it gets subfolders.
        self.is_many = len(found) != 1 or (not found[0][0].stills and inputs[0] != found[0][0].path)
        self.out, self._settings = out, settings
        if len(found) > 1 and settings.distance_log:
            raise UsageError(
                "one distance log cannot serve several surveys; name each in the sheet"
            )
        if self.is_many and (out / OBSERVATIONS).exists():
            raise UsageError(f"{out} holds the report of a single survey; choose another folder")
        self.is_many |= (out / INDEX_STATE).exists()
        self.sources = [source for source, _ in found]
        self._names = [name for _, name in found]
        paths = [source.path for source in self.sources]
        self._rows, unmatched = (
            read_sheet(sheet, settings.encoding).match(paths) if sheet else ({}, [])
        )
        self.notes += unmatched

    def warm_up(self) -> None:
        """What can be done while a server starts."""
        if not self._settings.distance_log:
            ocr.warm_up()

    def run(
        self,
        clients: Sequence[Client],
        on_progress: Callable[[FootageFiles, float], None] = lambda source, share: None,
    ) -> Iterator[SurveyResult]:
        """Inspect each survey in turn. The index is written at the end, even after a failure."""
        detectors = Detectors(
            clients, lowest_score=TrackingSettings(self._settings.min_score).lowest_score
        )
        taken = UniqueNames(self.out / name for name in (INDEX, OBSERVATIONS_CSV, OBSERVATIONS))
        faults: dict[str, str | None] = {as_text(one.path): "not reached" for one in self.sources}
        try:
            for source, name in zip(self.sources, self._names, strict=True):
                folder = self.out
                try:
                    if source.path.is_dir() and not source.stills:
                        raise InputError("no images or videos in this folder")
                    digest = source.digest()
                    while self.is_many and (
                        folder == self.out or _holds_another(folder, source, digest)
                    ):
                        folder = taken.claim(self.out / name)
                    outcome = self._inspect(source, digest, folder, detectors, on_progress)
                except InputError as error:
                    outcome = SurveyResult(source.path, folder, "failed", None, str(error))
                faults[as_text(source.path)] = (
                    None if outcome.survey else as_text(str(outcome.error))
                )
                yield outcome
        finally:
            if self.is_many:
                write_index(self.out, faults)

    def _inspect(
        self,
        source: FootageFiles,
        digest: str,
        folder: Path,
        detectors: Detectors,
        on_progress: Callable[[FootageFiles, float], None],
    ) -> SurveyResult:
        settings = self._settings
        if row := self._rows.get(source.path):
            unit, log = row.unit or settings.unit, row.distance_log or settings.distance_log
            settings = replace(settings, pipe=row.pipe, unit=unit, distance_log=log)
        if (folder / OBSERVATIONS).exists():
            earlier = Survey.load(folder)
            if is_current(earlier, digest, detectors, settings, self._codes) and is_whole(folder):
                return SurveyResult(
                    source.path, folder, "unchanged", earlier, earlier.coverage.fault
                )
            if has_review(folder, earlier):
                if earlier.source_digest != digest:
                    raise ReportError(f"{folder} holds a review of other footage; choose another")
                return SurveyResult(source.path, folder, "kept", earlier, earlier.coverage.fault)
        survey = inspect_survey(
            source,
            digest,
            folder,
            detectors,
            settings,
            self._codes,
            lambda share: on_progress(source, share),
        )
        return SurveyResult(source.path, folder, "inspected", survey, survey.coverage.fault)


def _holds_another(folder: Path, source: FootageFiles, digest: str) -> bool:
    """Whether the folder belongs to another survey: another file, or reviewed earlier footage."""
    if not (folder / OBSERVATIONS).exists():
        return folder.is_file()
    earlier = Survey.load(folder)
    is_other_file = earlier.source != as_text(source.path)
    return earlier.source_digest != digest and (is_other_file or has_review(folder, earlier))
