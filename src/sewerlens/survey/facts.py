"""What the user has told of a survey. It is kept, so that the sheet need not be given again."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from sewerlens.core.manifest import Record
from sewerlens.survey.archive.sheet import SheetRow
from sewerlens.survey.distance.log import DistanceLog, read_log
from sewerlens.survey.records import Key, PipeFacts, Survey, Unit
from sewerlens.survey.settings import Settings


class KnownFacts(Record):
    """The contents of `pipe_facts.json`.

    Attributes:
        pipes: By the number of the run, whether or not the footage has that many at present.
        run_starts: Seconds into the video, if the sheet says where its runs begin.
        unit: The sheet's.
        log: The readings of the log that the sheet named.
    """

    format_version: int = 1
    source_digest: Key
    pipes: dict[int, PipeFacts] = Field(default_factory=dict)
    run_starts: tuple[float, ...] = ()
    unit: Unit | None = None
    log: DistanceLog | None = None

    @classmethod
    def shown_in(cls, survey: Survey) -> "KnownFacts":
        """Those that a report has."""
        pipes = {run.number: run.pipe for run in survey.runs if run.pipe != PipeFacts()}
        return cls(source_digest=survey.source_digest, pipes=pipes)

    def corrected(self, settings: Settings, rows: Sequence[SheetRow]) -> "KnownFacts":
        """With what this call says. A column that the sheet lacks changes nothing."""
        pipes = dict(self.pipes)
        for number, given in [(1, settings.pipe), *((row.run, row.pipe) for row in rows)]:
            stated = {name: getattr(given, name) for name in given.model_fields_set}
            pipes[number] = pipes.get(number, PipeFacts()).model_copy(update=stated)
        update: dict[str, Any] = {
            "pipes": {number: pipe for number, pipe in sorted(pipes.items()) if pipe != PipeFacts()}
        }
        columns = {name for row in rows for name in row.columns}
        if "unit" in columns or settings.unit:
            update["unit"] = next((row.unit for row in rows if row.unit), None)
        if "distance_log" in columns or settings.distance_log:
            named = (row.distance_log for row in rows if row.distance_log)
            update["log"] = next((read_log(path, settings.encoding) for path in named), None)
        if "video_start" in columns:
            update["run_starts"] = tuple(row.start for row in rows if row.start is not None)
        return self.model_copy(update=update)

    def laid_over(self, survey: Survey) -> Survey:
        """The survey with each run's pipe."""
        runs = (
            run.model_copy(update={"pipe": self.pipes.get(run.number, PipeFacts())})
            for run in survey.runs
        )
        return survey.model_copy(update={"runs": tuple(runs)})
