"""ISYBAU's class of a pipe, from the points of its defects."""

from functools import lru_cache
from typing import Any, NamedTuple

from sewerlens.standards.fields import Coding
from sewerlens.standards.formats.values import parse_number
from sewerlens.standards.grading.grade import WORST, Grade, allowing_for_the_unseen, range_text
from sewerlens.standards.grading.isybau_classes import GOALS, Possible, possible_classes
from sewerlens.standards.inspections import Entry, Inspection
from sewerlens.standards.materials import MATERIALS, material_named
from sewerlens.standards.pipes import PipeFacts
from sewerlens.standards.spans import spans_of

_POINTS = (0, 10, 100, 200, 300, 400)
# For each of GOALS. The other site points need facts that no survey gives, such as the soil.
_SITE_POINTS = {"storm": (-30, 0, 0), "foul": (30, 0, 40), "combined": (30, 0, 40)}
_POINT_LENGTH = 0.3
_MAX_EXTRA = 40
_STATED_POINTS = "Klassifizierung/MaxSZeAuto"


class Score(NamedTuple):
    """A pipe's points: its worst defect's, and the extra for how much of it is defective."""

    base: float
    extra: int

    @property
    def pipe_class(self) -> int:
        """0 if it has no defect."""
        return min(int(self.base + self.extra) // 100 + 1, WORST) if self.base else 0


def score(defects: list[tuple[float, float]], inspected_length: float) -> Score:
    """From each defect's points and length, in metres."""
    base = max((points for points, _ in defects), default=0)
    if base <= 0:
        return Score(0, 0)
    weighted = sum(points * max(length, _POINT_LENGTH) for points, length in defects)
    density = 100 * weighted / (base * max(inspected_length, _POINT_LENGTH))
    return Score(base, min(max(int(density - 10 + 0.5), 0), _MAX_EXTRA))


def defect_classes(coding: Coding, pipe: PipeFacts) -> Possible:
    """The classes that one defect could have in that pipe."""
    return possible_classes(
        coding.code,
        coding.char_1,
        coding.char_2,
        coding.quantity_1,
        pipe.diameter,
        _is_rigid(pipe.material),
    )


@lru_cache(maxsize=256)
def _is_rigid(material: str | None) -> bool | None:
    name = material_named(material)
    return MATERIALS[name].rigid if name else None


@lru_cache(maxsize=4096)
def _figures(possible: Possible, use: str | None) -> tuple[float, float, dict[str, Any]]:
    """The fewest and most points, and the classes by goal."""
    site = _SITE_POINTS.get(use or "", (0, 0, 0))
    points = [
        max(
            number and max(_POINTS[number] + added, 10)
            for number, added in zip(each, site, strict=True)
        )
        for each in possible.classes
    ]
    spans = {"class": possible.span(), **{goal: possible.span(goal) for goal in GOALS}}
    classes = {
        name: low if low == high else range_text(low, high) for name, (low, high) in spans.items()
    }
    return min(points), max(points), classes


def grade_isybau(
    inspection: Inspection, *, unreviewed: bool = False, recompute: bool = False
) -> Grade:
    """Grade one inspection.

    Args:
        inspection: The run.
        unreviewed: Count a model's findings as true, and not only as possible.
        recompute: Ignore the points in a graded ISYBAU file, which include its site's.
    """
    inspection = inspection.in_metres()
    pipe, extra = inspection.pipe, inspection.extra
    is_stated = (
        not recompute
        and "Bewertung/KlasseAutomatisch" in extra
        and extra.get("Bewertung/Bewertungsverfahren", "1") == "1"
    )
    fewest, most, rows = [], [], []
    doubts: list[tuple[float, str]] = []
    for span in spans_of([e for e in inspection.entries if e.is_defect and e.review != "rejected"]):
        lows, highs = [], []
        for entry in span.rows:
            possible = defect_classes(entry, pipe)
            low, high, classes = _figures(possible, pipe.sewer_use)
            rows.append(_about(entry) | classes)
            if is_stated:
                low = high = parse_number(entry.extra.get(_STATED_POINTS, "")) or 0
            elif low < high:
                doubts += ((high, _asking_for(name, entry)) for name in possible.depends_on)
            lows.append(0 if entry.review == "unreviewed" and not unreviewed else low)
            highs.append(high)
        fewest.append((max(lows), span.length))
        most.append((max(highs), span.length))
    length = inspection.length_seen or inspection.reach or 0
    best, worst = score(fewest, length), score(most, length)
    lowest, highest = sorted((best.pipe_class, worst.pipe_class))
    decisive = [doubt for points, doubt in doubts if Score(points, worst.extra).pipe_class > lowest]
    grade = Grade(
        pipe.id or inspection.name,
        pipe.date_shown,
        "isybau",
        lowest if lowest == highest else range_text(lowest, highest),
        lowest,
        highest,
        to_settle=tuple(dict.fromkeys(decisive or (d for _, d in doubts)))
        if lowest < highest
        else (),
        details={
            "points": range_text(int(sum(best)), int(sum(worst))),
            "points_from": "file" if is_stated else "rules",
        },
        defects=tuple(rows),
    )
    return allowing_for_the_unseen(grade, inspection, vouched_for=is_stated)


def _about(entry: Entry) -> dict[str, Any]:
    return {
        "distance": entry.distance,
        "code": entry.code,
        "char_1": entry.char_1,
        "char_2": entry.char_2,
    }


def _asking_for(name: str, entry: Entry) -> str:
    if name in ("diameter", "material"):
        return f"the pipe's {name}"
    what = entry.code or entry.pacp or entry.label or "an observation"
    place = "" if entry.distance is None else f" at {entry.distance:.1f} m"
    if name == "rule":
        return f"{'a rule' if entry.code else 'a code'} for {what}{place}"
    return f"{name} of {what}{place}"
