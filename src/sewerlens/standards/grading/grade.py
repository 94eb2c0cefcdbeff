"""A pipe's grade, in either scheme."""

from dataclasses import dataclass, field, replace
from typing import Any

from sewerlens.standards.inspections import Inspection

WORST = 5


def range_text(lowest: object, highest: object) -> str:
    """Such as `3`, or `2 to 4`."""
    return str(lowest) if lowest == highest else f"{lowest} to {highest}"


@dataclass(frozen=True)
class Grade:
    """From 0, no defect, to 5: ISYBAU's class of the pipe, or PACP's worst grade in it.

    Attributes:
        grade: ISYBAU's class, or PACP's quick rating; text such as `2 to 4` if it is not settled.
        is_whole: False if a part of the pipe was not seen, which may be worse than `highest`.
        waiting: How many of a model's findings nobody has reviewed.
        to_settle: What would narrow the range.
        details: The scheme's own figures.
        defects: The scheme's figures for each row of a defect.
    """

    pipe_id: str | None
    date: str | None
    scheme: str
    grade: int | str
    lowest: int
    highest: int
    is_whole: bool = True
    waiting: int = 0
    to_settle: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    defects: tuple[dict[str, Any], ...] = ()

    @property
    def text(self) -> str:
        """For people."""
        is_bounded = self.is_whole or self.highest == WORST
        return str(self.grade) if is_bounded else f"{self.grade} where seen"

    @property
    def sort_key(self) -> tuple[int, int, bool]:
        """Sorts the worst first: by what is sure, and then by what is possible."""
        return -self.lowest, -self.highest, self.is_whole


def allowing_for_the_unseen(
    grade: Grade, inspection: Inspection, vouched_for: bool = False
) -> Grade:
    """What was withheld or never seen could be anything, so it is never graded as sound.

    `vouched_for` if the source itself gives that grade, which then stands.
    """
    reasons = [*grade.to_settle]
    if inspection.waiting and (inspection.withheld or grade.lowest < grade.highest):
        reasons.insert(0, f"a review of {inspection.waiting} observation(s)")
    if not inspection.is_whole and not (inspection.withheld and not grade.highest):
        reasons.append("an inspection of the part not seen")
    grade = replace(
        grade, is_whole=inspection.is_whole, waiting=inspection.waiting, to_settle=tuple(reasons)
    )
    if not vouched_for and not grade.highest and (inspection.withheld or not inspection.is_whole):
        return replace(grade, grade="not known", highest=WORST)
    if inspection.withheld and grade.highest < WORST:
        lowest = str(grade.grade).partition(" to ")[0]
        return replace(
            grade, grade=f"at least {lowest}" if grade.lowest else "not known", highest=WORST
        )
    return grade
