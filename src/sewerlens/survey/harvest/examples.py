"""What is known about one of a report's pictures."""

from dataclasses import dataclass, field
from typing import Literal

from sewerlens.survey.records import Box

Basis = Literal["reviewed", "logged", "rejected", "sound"]


@dataclass
class Example:
    """A picture to learn from. A defect that it has no box or tag for is absent, unless in doubt.

    Attributes:
        key: The picture's name in its report.
        basis: Why it was taken.
        boxes: Each with its label, in pixels.
        tags: For each thing that has no box, the labels that it may have.
        is_complete: Whether a reviewer vouched for all of it, features included.
        doubts: The labels that may be in it too; None for any.
    """

    key: str
    basis: Basis
    boxes: list[tuple[str, Box]] = field(default_factory=list)
    tags: list[tuple[str, ...]] = field(default_factory=list)
    is_complete: bool = False
    doubts: frozenset[str] | None = frozenset()

    @property
    def labels(self) -> list[str]:
        """Those of its boxes and tags."""
        return [*(label for label, _ in self.boxes), *(label for tag in self.tags for label in tag)]
