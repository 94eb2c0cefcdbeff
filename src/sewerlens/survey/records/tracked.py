"""What the machine found in one footage, before any pipe fact or decision."""

from pydantic import Field

from sewerlens.core.manifest import Record
from sewerlens.survey.records.observation import Key, Picture
from sewerlens.survey.records.survey import Survey


class FootageSeen(Record):
    """The footage as it was last found.

    Attributes:
        hash: Of all its bytes.
        location: Its full path.
        size: In bytes.
        stamp: Of its files' sizes and times. While that is unchanged, so is the hash.
    """

    hash: str
    location: str
    size: int
    stamp: str


class Tracked(Record):
    """The contents of `tracked.json`.

    Attributes:
        footage: None if the report has not been inspected since format 1.
        spare_pictures: Those of earlier observations, which a saved review may still refer to.
    """

    format_version: int = 1
    survey: Survey
    footage: FootageSeen | None = None
    spare_pictures: dict[Key, Picture] = Field(default_factory=dict)

    @property
    def identity(self) -> str:
        """The footage's hash, or else the digest that format 1 gave it."""
        return self.footage.hash if self.footage else self.survey.source_digest

    @property
    def pictures(self) -> dict[str, Picture]:
        """All that the report has had."""
        return self.spare_pictures | self.survey.pictures
