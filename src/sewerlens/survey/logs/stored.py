"""What a report keeps of the operator's log, so that it need not be given or read again."""

from pydantic import Field

from sewerlens.core.manifest import Record
from sewerlens.standards.inspections import Entry
from sewerlens.survey.records import Key, OperatorLog, PipeFacts, Survey, Unit


class GivenInspection(Record):
    """One pipe's part of a log, as it was read. `file` is the log's name, without its folder."""

    file: str
    pipe: PipeFacts
    unit: Unit | None
    entries: tuple[Entry, ...]


class StoredLog(Record):
    """The contents of `operator_log.json`.

    Attributes:
        reader_version: Of what read `log.captions`.
        placed_for: Names all that `log` and `pipes` were made from.
        pipes: What the logs say of each run's pipe.
    """

    format_version: int = 1
    source_digest: Key
    given: tuple[GivenInspection, ...]
    reader_version: int | None
    placed_for: Key
    log: OperatorLog
    pipes: dict[int, PipeFacts] = Field(default_factory=dict)

    def laid_over(self, survey: Survey) -> Survey:
        """The survey with this log, and with the pipe facts that only the log has."""
        runs = (
            run.model_copy(update={"pipe": _completed(run.pipe, self.pipes.get(run.number))})
            for run in survey.runs
        )
        return survey.model_copy(update={"runs": tuple(runs), "operator_log": self.log})


def _completed(own: PipeFacts, logged: PipeFacts | None) -> PipeFacts:
    facts = logged.model_dump(exclude_none=True) if logged else {}
    return PipeFacts(**facts | own.model_dump(exclude_none=True))
