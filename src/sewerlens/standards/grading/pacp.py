"""PACP's pipe rating, index and quick rating, from grades that an inspector or a table gives."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from sewerlens.core.tables import read_table
from sewerlens.standards.codes import CODES
from sewerlens.standards.grading.grade import WORST, Grade, allowing_for_the_unseen, range_text
from sewerlens.standards.inspections import Entry, Inspection
from sewerlens.standards.pacp_codes import meaning_of_pacp, nearest_pacp
from sewerlens.standards.pipes import METRES
from sewerlens.standards.spans import spans_of

_FEET_FOR_ONE_DEFECT = 5
# EN lists these with the fabric's defects; PACP counts them as operation and maintenance.
_NOT_STRUCTURAL = ("BAG", "BAH", "BAI")
_GROUPS = ("structural", "maintenance", "overall")


def read_grades(path: Path, encoding: str | None = None) -> dict[str, int]:
    """A user's table of the grade for each PACP code."""
    columns = {"code": r"(?:pacp)?code|pacp", "grade": r"(?:pacp)?grade"}
    table = read_table(path, columns, ("code", "grade"), encoding)
    grades: dict[str, int] = {}
    for line, cells in table.rows:
        code, grade = cells["code"].upper(), cells["grade"].removesuffix(".0")
        if not code or grade not in ("0", "1", "2", "3", "4", "5"):
            raise table.fault(line, "it needs a code, and a grade from 0 (none) to 5")
        if grades.setdefault(code, int(grade)) != int(grade):
            raise table.fault(line, f"{code} already has the grade {grades[code]}")
    return grades


def ratings(counts: Mapping[int, int]) -> dict[str, Any]:
    """From how many defects have each grade."""
    present = sorted((grade for grade, count in counts.items() if grade and count), reverse=True)
    rating = sum(grade * counts[grade] for grade in present)
    total = sum(counts[grade] for grade in present)
    quick = "".join(f"{grade}{_count_sign(counts[grade])}" for grade in present[:2])
    index = round(rating / total, 2) if total else 0.0
    return {"rating": rating, "index": index, "quick": quick.ljust(4, "0")}


def _count_sign(count: int) -> str:
    return str(count) if count < 10 else ascii_uppercase[min(count // 5 - 2, 25)]


def grade_pacp(
    inspection: Inspection, grades: Mapping[str, int] | None = None, *, unreviewed: bool = False
) -> Grade:
    """An observation's own grade goes before that in `grades`."""
    inspection = inspection.in_metres()
    fewest: dict[str, Counter[int]] = {group: Counter() for group in _GROUPS}
    most: dict[str, Counter[int]] = {group: Counter() for group in _GROUPS}
    rows, ungraded = [], []
    for span in spans_of([entry for entry in inspection.entries if entry.review != "rejected"]):
        entry = max(span.rows, key=lambda row: row.pacp_grade or 0)
        pacp = nearest_pacp(entry) or entry.code or ""
        low, high = _possible_grades(entry, pacp, grades or {})
        if not high:
            continue
        # Rounded first, since feet that went through metres are not exact.
        count = max(int(round(span.length / METRES["ft"], 2) / _FEET_FOR_ONE_DEFECT + 0.5), 1)
        if low < high:
            ungraded.append(f"pacp_grade of {pacp or entry.label or 'an observation'}")
        for group in {_group(entry, pacp), "overall"}:
            fewest[group][0 if entry.review == "unreviewed" and not unreviewed else low] += count
            most[group][high] += count
        grade = low if low == high else range_text(low, high)
        rows.append({"distance": span.start, "pacp": pacp, "grade": grade, "count": count})
    details = {}
    for group in _GROUPS:
        best, worst = ratings(fewest[group]), ratings(most[group])
        details[group] = {
            name: value if value == worst[name] else range_text(value, worst[name])
            for name, value in best.items()
        }
    pipe = inspection.pipe
    graded = Grade(
        pipe.id or inspection.name,
        pipe.date_shown,
        "pacp",
        details["overall"]["quick"],
        max(fewest["overall"], default=0),
        max(most["overall"], default=0),
        to_settle=tuple(dict.fromkeys(ungraded)),
        details=details,
        defects=tuple(rows),
    )
    return allowing_for_the_unseen(graded, inspection)


def _possible_grades(entry: Entry, pacp: str, grades: Mapping[str, int]) -> tuple[int, int]:
    if (grade := entry.pacp_grade or grades.get(pacp)) is not None:
        return grade, grade
    return (1, WORST) if entry.is_defect else (0, 0)


def _group(entry: Entry, pacp: str) -> str:
    meaning = meaning_of_pacp(pacp)
    code = entry.code if entry.code in CODES else meaning.code if meaning else None
    if code is None:
        return "overall"
    return "structural" if code[:2] == "BA" and code not in _NOT_STRUCTURAL else "maintenance"
