"""A saved review: decisions, and the places in the footage that they are about."""

from collections.abc import Iterator

from pydantic import Field

from sewerlens.core.manifest import Record
from sewerlens.core.versioned import short_hash
from sewerlens.survey.records import Decision, Key, Observation, Picture

REVIEW_FORMAT_VERSION = 2


class Review(Record):
    """What a report's "Save review" gives, and what the report's `reviews/` keeps.

    Attributes:
        source_digest: The footage, which is all that a decision depends on.
        report_id: The machine's observations that the reviewer had.
        folder: Where the report was opened, as a hint for finding it.
        observations: As the reviewer saw them, and their additions. With `pictures`, they place
            each decision in the footage, whatever a later model or threshold finds there.
        turn: Its place in the order in which the report's reviews were applied.
    """

    format_version: int = REVIEW_FORMAT_VERSION
    source_digest: Key
    report_id: Key
    source: str = ""
    folder: str = ""
    observations: tuple[Observation, ...] = ()
    pictures: dict[Key, Picture] = Field(default_factory=dict)
    decisions: tuple[Decision, ...] = ()
    turn: int = 0

    @property
    def key(self) -> str:
        """Names it by its contents."""
        return short_hash(self.model_dump_json(exclude={"turn", "folder"}))

    def every_decision(self) -> Iterator[Decision]:
        """The earlier ones that the reviewer was shown, and then their own."""
        for observation in self.observations:
            for decision in observation.decisions:
                yield decision.model_copy(update={"observation": observation.id})
        for picture in self.pictures.values():
            yield from picture.decisions
        yield from self.decisions
