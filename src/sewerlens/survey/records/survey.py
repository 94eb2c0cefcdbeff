"""A whole survey: its runs, how much of it was inspected, and its observations."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, computed_field, model_validator

from sewerlens.core.errors import ReportError
from sewerlens.core.manifest import Record
from sewerlens.core.tables import Unit
from sewerlens.core.versioned import read_versioned
from sewerlens.standards.pipes import PipeFacts, date_fields
from sewerlens.survey.records.layout import OBSERVATIONS
from sewerlens.survey.records.models import CodeTable, ModelUsed, labels_of
from sewerlens.survey.records.observation import Key, Observation, Picture
from sewerlens.survey.records.operator_log import OperatorLog

SURVEY_FORMAT_VERSION = 2

Reference = Literal["compared", "too_short", "no_features"]


class Stretch(Record):
    """A part of the survey that was not inspected."""

    reason: str
    start_time: float | None = None
    end_time: float | None = None
    start_distance: float | None = None
    end_distance: float | None = None
    image: str | None = None


class Extent(Record):
    """How far the camera went, and what of that was looked at."""

    frames_inspected: int
    min_distance: float | None
    max_distance: float | None
    counter_jumps: tuple[float, ...]
    not_inspected: tuple[Stretch, ...]


class Coverage(Extent):
    """How much of the footage was looked at. `fault` says what could not be read."""

    duration: float | None
    frames_sampled: int
    frames_still: int
    frames_spared: int
    distance_source: Literal["counter", "log"] | None
    unit: Unit | None
    fault: str | None
    notes: tuple[str, ...] = ()


class Run(Extent):
    """One trip along one pipe, with the way back. Stills have no times.

    `reference` tells whether the run could be compared with itself, to find what is unusual.
    """

    number: int
    start_time: float | None
    end_time: float | None
    pipe: PipeFacts = Field(default_factory=PipeFacts)
    reference: Reference | None = None


class Survey(Record):
    """One survey's result.

    Attributes:
        source_digest: Names the footage.
        report_id: Names the machine's observations, and so changes with a model or a threshold.
        decision_ids: Every decision that has been applied, standing or replaced.
        operator_log: None unless logs were given or captions were read.
    """

    format_version: int = SURVEY_FORMAT_VERSION
    report_id: Key
    earlier_report_ids: tuple[Key, ...] = ()
    source: str
    source_digest: Key
    models: tuple[ModelUsed, ...]
    frames_per_second: float | None
    coverage: Coverage
    runs: tuple[Run, ...] = Field(min_length=1)
    observations: tuple[Observation, ...]
    pictures: dict[Key, Picture]
    reviews: tuple[Key, ...] = ()
    decision_ids: tuple[Key, ...] = ()
    codes: CodeTable = Field(default_factory=dict)
    operator_log: OperatorLog | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pipe(self) -> PipeFacts:
        """The first run's, which in most surveys is the only one."""
        return self.runs[0].pipe

    @property
    def standing(self) -> list[Observation]:
        """All observations but the rejected."""
        return [found for found in self.observations if found.review != "rejected"]

    @property
    def findings(self) -> list[Observation]:
        """The defects that stand."""
        return [found for found in self.standing if found.kind == "defect"]

    @property
    def looked_for(self) -> list[str]:
        """Every class of its models."""
        return labels_of(self.models)

    def observations_in(self, run: Run) -> list[Observation]:
        """That run's observations, the rejected too."""
        return [found for found in self.observations if found.run == run.number]

    @classmethod
    def load(cls, folder: Path) -> "Survey":
        """Read the survey whose report is in `folder`."""
        return read_versioned(cls, folder / OBSERVATIONS, ReportError)

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, stored: Any) -> Any:
        if not isinstance(stored, dict):
            return stored
        is_first_format = stored.get("format_version") == 1 and "runs" not in stored
        fields = stored | _lacking_in_format_1(stored) if is_first_format else stored
        return {name: value for name, value in fields.items() if name != "pipe"}


def _lacking_in_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    coverage, pipe = stored["coverage"], dict(stored["pipe"])
    run = {
        **{name: coverage[name] for name in Extent.model_fields},
        "number": 1,
        "start_time": None if coverage["duration"] is None else 0,
        "end_time": coverage["duration"],
        "pipe": pipe | date_fields(pipe.get("date")),
    }
    numbered = enumerate(stored["observations"], start=1)
    return {"runs": [run], "observations": [{**found, "number": at} for at, found in numbered]}
