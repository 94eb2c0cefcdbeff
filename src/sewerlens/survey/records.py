"""The contents of `observations.json`; docs/formats.md describes each field."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sewerlens.core.catalogue import look_up, meaning_of
from sewerlens.core.errors import ReportError
from sewerlens.core.manifest import Record
from sewerlens.core.versioned import read_versioned

SURVEY_FORMAT_VERSION = 1

OBSERVATIONS = "observations.json"
REPORT_FILES = "report_files"

Unit = Literal["m", "ft"]
Box = tuple[float, float, float, float]
Hour = Annotated[int, Field(ge=1, le=12)]
# These become file names, and review files come from outside.
Key = Annotated[str, Field(pattern=r"^[0-9a-z]{1,32}$")]
Verdict = Literal["accepted", "rejected", "edited", "added"]


class Editable(Record):
    """What an inspector may change in an observation."""

    label: str = Field(min_length=1)
    distance: float | None = None
    end_distance: float | None = None
    clock_from: Hour | None = None
    clock_to: Hour | None = None
    box: Box | None = None
    note: str | None = None


class Observation(Editable):
    """One defect. `box` is in the picture `frame`, and `other_boxes` in other pictures."""

    id: Key
    code: str | None = None
    pacp: str | None = None
    score: float | None = None
    model_id: str | None = None
    start_time: float | None = None
    end_time: float | None = None
    unit: Unit | None = None
    frame: Key | None = None
    other_boxes: dict[Key, Box] = Field(default_factory=dict)
    snapshot: str | None = None
    clip: str | None = None
    review: Verdict | None = None
    detected: Editable | None = None


class Picture(Record):
    """A frame that is kept with the report. `complete`: an inspector vouches for all its boxes."""

    time: float | None
    image: str | None
    distance: float | None
    size: tuple[int, int]
    complete: bool = False


class Stretch(Record):
    """A part of the survey that was not inspected."""

    reason: str
    start_time: float | None = None
    end_time: float | None = None
    start_distance: float | None = None
    end_distance: float | None = None
    image: str | None = None


class Coverage(Record):
    """How much of the footage was looked at. `fault` says what could not be read."""

    duration: float | None
    frames_sampled: int
    frames_inspected: int
    frames_still: int
    frames_spared: int
    distance_source: Literal["counter", "log"] | None
    min_distance: float | None
    max_distance: float | None
    unit: Unit | None
    counter_jumps: tuple[float, ...]
    not_inspected: tuple[Stretch, ...]
    fault: str | None


class PipeFacts(Record):
    """What asset systems join on, as the user's sheet gave it."""

    id: str | None = None
    upstream_manhole: str | None = None
    downstream_manhole: str | None = None
    direction: str | None = None
    date: str | None = None


class ModelUsed(Record):
    """A model that fed the report; `classes` maps each label to its code."""

    name: str
    model_id: str
    precision: str
    classes: dict[str, str]
    min_score: float
    licence: str


class Codes(Record):
    """A row of a user's code table."""

    code: str | None = None
    pacp: str | None = None


CodeTable = dict[str, Codes]


class Survey(Record):
    """One survey's result. `report_id` is a hash of the footage, the models and the settings."""

    format_version: int = SURVEY_FORMAT_VERSION
    report_id: Key
    source: str
    source_digest: Key
    pipe: PipeFacts
    models: tuple[ModelUsed, ...]
    frames_per_second: float | None
    coverage: Coverage
    observations: tuple[Observation, ...]
    pictures: dict[Key, Picture]
    reviews: tuple[Key, ...] = ()
    codes: CodeTable = Field(default_factory=dict)

    @property
    def findings(self) -> list[Observation]:
        """The observations that stand: all but the rejected."""
        return [one for one in self.observations if one.review != "rejected"]

    @property
    def looked_for(self) -> list[str]:
        """Every class of its models."""
        return labels_of(self.models)

    @classmethod
    def load(cls, folder: Path) -> "Survey":
        """Read the survey whose report is in `folder`."""
        return read_versioned(cls, folder / OBSERVATIONS, ReportError)


def labels_of(models: tuple[ModelUsed, ...]) -> list[str]:
    """The models' classes in order, each once."""
    return list(dict.fromkeys(label for model in models for label in model.classes))


def listed_codes(label: str, table: CodeTable) -> Codes:
    """What the table says of a label, by any of its names."""
    rows = (codes for name, codes in table.items() if meaning_of(name) == meaning_of(label))
    return next(rows, Codes())


def codes_of(label: str, models: tuple[ModelUsed, ...], table: CodeTable) -> dict[str, str | None]:
    """A label's `code` and `pacp`: the user's first, then the model's, then the catalogue's."""
    listed, known = listed_codes(label, table), look_up(label)
    own = next((model.classes[label] for model in models if model.classes.get(label)), None)
    return {
        "code": listed.code or own or (known.code if known else None),
        "pacp": listed.pacp or (known.pacp if known else None),
    }


def picture_file(key: str) -> str:
    """Where a picture is kept, without boxes, below the report's folder."""
    return f"{REPORT_FILES}/frames/{key}.jpg"


def clip_file(observation_id: str) -> str:
    """Where an observation's clip is kept, below the report's folder."""
    return f"{REPORT_FILES}/clips/{observation_id}.mp4"
