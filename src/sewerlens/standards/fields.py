"""The fields of a coded observation. The editor, the tables and the formats take them from here."""

from typing import Annotated

from pydantic import Field

from sewerlens.core.manifest import Record

Hour = Annotated[int, Field(ge=1, le=12)]


class Coding(Record):
    """What an inspector records of one observation, in EN 13508-2's terms.

    What the characterisations and quantities mean depends on the code: see `codes.CODES`.
    """

    code: str | None = Field(default=None, title="Code")
    char_1: str | None = Field(default=None, title="Characterisation 1")
    char_2: str | None = Field(default=None, title="Characterisation 2")
    quantity_1: float | None = Field(default=None, title="Quantity 1")
    quantity_2: float | None = Field(default=None, title="Quantity 2")
    distance: float | None = Field(default=None, title="Distance")
    end_distance: float | None = Field(default=None, title="End distance")
    clock_from: Hour | None = Field(default=None, title="Clock from")
    clock_to: Hour | None = Field(default=None, title="Clock to")
    at_joint: bool | None = Field(default=None, title="At a joint")
    pacp: str | None = Field(default=None, title="PACP code")
    pacp_grade: Annotated[int, Field(ge=1, le=5)] | None = Field(default=None, title="PACP grade")
    note: str | None = Field(default=None, title="Note")
