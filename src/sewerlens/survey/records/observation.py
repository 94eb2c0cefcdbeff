"""An observation, the picture that shows it, and what reviewers decided about either."""

from typing import Annotated, Literal, Self

from pydantic import (
    AwareDatetime,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sewerlens.core.manifest import Record
from sewerlens.core.tables import Unit
from sewerlens.standards.fields import Coding

Box = tuple[float, float, float, float]
# These become file names, and review files come from outside.
Key = Annotated[str, Field(pattern=r"^[0-9a-z]{1,32}$")]
Kind = Literal["defect", "feature", "unusual"]
Verdict = Literal["accepted", "rejected", "edited", "added", "conflict"]

VERDICT = "verdict"
COMPLETE = "complete"


class Editable(Coding):
    """What a reviewer may change in an observation."""

    label: str = Field(min_length=1, title="Label")
    box: Box | None = Field(default=None, title="Box")


class Decision(Record):
    """One reviewer's value for one field of an `observation`, or for a `picture`'s `complete`.

    Attributes:
        field: One of `Editable`'s, `verdict`, or `complete`.
        time: None in a review of format 1, which had no times or names.
        seen: The decisions on the same observation or picture that the reviewer had before them.
    """

    id: Key
    observation: Key | None = None
    picture: Key | None = None
    field: str
    value: JsonValue
    reviewer: str = ""
    time: AwareDatetime | None = None
    seen: tuple[Key, ...] = ()

    @field_validator("value")
    @classmethod
    def _as_its_field_takes_it(cls, value: JsonValue, known: ValidationInfo) -> JsonValue:
        name = known.data.get("field", VERDICT)
        if name in (VERDICT, COMPLETE):
            return value
        try:
            edited = Editable.model_validate({"label": "any", name: value})
        except ValidationError as error:
            raise ValueError(f"{name}: {error.errors()[0]['msg']}") from error
        return edited.model_dump(mode="json")[name]

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if (self.observation is None) == (self.picture is None):
            raise ValueError("it must name either an observation or a picture")
        if self.picture:
            if self.field != COMPLETE or not isinstance(self.value, bool):
                raise ValueError("a picture has only the field 'complete', true or false")
        elif self.field == COMPLETE:
            raise ValueError("only a picture has the field 'complete'")
        elif self.field == VERDICT and self.value not in ("accepted", "rejected", "deleted", None):
            raise ValueError("a verdict is accepted, rejected, deleted or null")
        return self


class Observation(Editable):
    """One thing in the pipe. `box` is in the picture `frame`, and `other_boxes` in other pictures.

    Attributes:
        number: As in the page and the tables.
        rank: Within its run, where 1 is to be looked at first.
        group: Shared by observations that look alike.
        detected: The model's own values, if a reviewer changed any.
        decisions: Those that no later one has replaced.
        conflicts: The fields on which those decisions disagree.
    """

    id: Key
    number: int | None = None
    run: int = 1
    kind: Kind = "defect"
    rank: int | None = None
    group: str | None = None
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
    decisions: tuple[Decision, ...] = ()
    conflicts: tuple[str, ...] = ()

    @property
    def is_addition(self) -> bool:
        """Whether a reviewer found it, and no model."""
        return self.score is None and self.model_id is None

    @property
    def is_confirmed(self) -> bool:
        """Whether a reviewer vouches for it, and none disagrees."""
        return self.review in ("accepted", "edited", "added")

    @property
    def is_waiting(self) -> bool:
        """Whether it has yet to be confirmed or rejected."""
        return self.review in (None, "conflict")

    @property
    def boxes(self) -> dict[str, Box]:
        """Its box in each picture that has one."""
        return self.other_boxes | ({self.frame: self.box} if self.frame and self.box else {})


class Picture(Record):
    """A frame that is kept with the report. `complete`: a reviewer vouches for all its boxes."""

    time: float | None
    image: str | None
    distance: float | None
    size: tuple[int, int]
    complete: bool = False
    decisions: tuple[Decision, ...] = ()
    conflicts: tuple[str, ...] = ()
