"""What a match means: for a model against a log, and for a pipe over time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sewerlens.standards.codes import CODES, describe
from sewerlens.standards.comparing.matches import Match, Matching
from sewerlens.standards.comparing.sides import Item, Side
from sewerlens.standards.grading.isybau import defect_classes
from sewerlens.standards.pipes import PipeFacts

NOT_COVERED = "not covered"
ALL_DEFECTS = "all defects"

_UNUSUAL = "unusual"
# Two operators' estimates of one size differ by about this much.
_SIZE_FACTOR = 1.25
_SIZE_STEPS = {"%": 5, "mm": 1, "degrees": 2}
# Codes whose first characterisations go from slight to severe.
_ORDERED = ("BAB", "BAC", "BBF")
_GROWS_INTO = {("BAB", "BAC")}


class Finding(NamedTuple):
    """A word or two, and the reason."""

    name: str
    detail: str = ""


def name_of(item: Item) -> str:
    """The coding in words."""
    entry = item.entry
    if item.code != entry.code:
        own = CODES[item.code].name if item.code in CODES else item.code or _UNUSUAL
        return f"{own} (renamed {entry.label or entry.code})"
    return describe(entry) or entry.label or "no code"


def _roles(match: Match, a_first: bool) -> tuple[Item | None, Item | None]:
    return (match.a, match.b) if a_first else (match.b, match.a)


def _is_confirmed(item: Item) -> bool:
    entry = item.entry
    return entry.review in ("accepted", "added") and (entry.is_defect or entry.code == item.code)


def against_log(match: Match, log_is_a: bool, model: Side | None) -> Finding:
    """One side is an operator's log, and the other a model's findings in the same pipe."""
    logged, found = _roles(match, log_is_a)
    if match.status == "not_covered":
        return Finding(NOT_COVERED)
    if logged and found:
        is_added = found.entry.review == "added"
        return Finding("missed", "a reviewer added it") if is_added else Finding("found")
    nearby = name_of(match.nearby) if match.nearby else None
    if logged:
        if nearby:
            return Finding("missed", f"the model coded {nearby}")
        return Finding("missed", "" if _can_find(model, logged) else "the model has no such class")
    assert found
    detail = f"the operator coded {nearby}" if nearby else ""
    if _is_confirmed(found):
        return Finding("not logged", detail or "a reviewer confirmed it")
    if found.entry.review in ("rejected", "accepted"):
        return Finding("false alarm", detail or "a reviewer rejected it")
    return Finding("not logged, unconfirmed", detail)


def _can_find(side: Side | None, item: Item) -> bool:
    looked_for = side.inspection.looked_for if side else None
    return looked_for is None or item.code in looked_for


def was_looked_for(match: Match, matching: Matching) -> bool:
    """False for an observation that the other side's model has no class for."""
    item, other = (match.a, matching.b) if match.a else (match.b, matching.a)
    return match.status == "both" or item is None or _can_find(other, item)


def over_time(match: Match, a_is_earlier: bool, pipe: PipeFacts, tolerance: float) -> Finding:
    """`new`, `worse`, `unchanged`, `better` or `gone`."""
    earlier, later = _roles(match, a_is_earlier)
    if match.status == "not_covered":
        return Finding(NOT_COVERED)
    if earlier and later:
        if reason := _growth(earlier, later, pipe, tolerance):
            return Finding("worse", reason)
        reason = _growth(later, earlier, pipe, tolerance)
        # A point inside an earlier stretch may be one of many.
        if reason and (later.span.length or reason != "length"):
            return Finding("better", reason)
        sizes = {item.entry.quantity_1 is None for item in (earlier, later)}
        return Finding("unchanged", "only one gives a size" if len(sizes) > 1 else "")
    before, after = earlier or match.nearby, later or match.nearby
    if before and after and before.entry.is_defect and after.entry.is_defect:
        detail = f"then {name_of(before)}; now {name_of(after)}"
        if (before.code, after.code) in _GROWS_INTO:
            return Finding("worse", detail)
        if abs(before.span.length - after.span.length) <= tolerance:
            return Finding("new" if later else "gone", detail)
    return Finding("new" if later else "gone")


def _growth(small: Item, large: Item, pipe: PipeFacts, tolerance: float) -> str | None:
    """In which way `large` is surely the worse of the two."""
    if not large.entry.is_defect:
        return None
    (_, highest), (lowest, _) = (
        max(defect_classes(row, pipe).span() for row in item.span.rows) for item in (small, large)
    )
    if lowest > highest:
        return "ISYBAU class"
    grades = small.entry.pacp_grade, large.entry.pacp_grade
    if grades[0] and grades[1] and grades[1] > grades[0]:
        return "PACP grade"
    code, letters = CODES.get(large.code or ""), (small.entry.char_1, large.entry.char_1)
    if large.code in _ORDERED and all(letters) and str(letters[1]) > str(letters[0]):
        return "kind"
    sizes = [max(row.quantity_1 or 0 for row in item.span.rows) for item in (small, large)]
    measure = code.quantity(letters[1]) if code else None
    step = max(sizes[0] * (_SIZE_FACTOR - 1), _SIZE_STEPS.get(measure.unit if measure else "", 1))
    # A joint's gap and its offset are not one measure.
    is_one_measure = large.code != "BAJ" or letters[0] == letters[1]
    if is_one_measure and sizes[0] and sizes[1] - sizes[0] >= step:
        return "size"
    is_longer = large.span.length > max(
        small.span.length * _SIZE_FACTOR, small.span.length + tolerance
    )
    return "length" if is_longer else None


@dataclass
class CodeScore:
    """A model against the log, for one code.

    Attributes:
        misnamed: Of those that it missed, how many it flagged under another code.
        confirmed: Its findings that the log lacks and a reviewer confirmed.
        false_alarms: Its other findings that the log lacks.
    """

    code: str
    metres: float
    logged: int = 0
    found: int = 0
    misnamed: int = 0
    confirmed: int = 0
    false_alarms: int = 0

    @property
    def recall(self) -> float | None:
        """The share of the log's observations that it found, under their code."""
        return self.found / self.logged if self.logged else None

    @property
    def false_alarms_per_100_m(self) -> float | None:
        """Over the length that both covered."""
        return 100 * self.false_alarms / self.metres if self.metres else None


def score_codes(matchings: Iterable[Matching], log_is_a: bool) -> list[CodeScore]:
    """For each code, and last for all defects. Each logged observation counts once."""
    counted: dict[str, dict[str, set[Item]]] = defaultdict(lambda: defaultdict(set))
    metres = 0.0
    for matching in matchings:
        metres += matching.shared_length
        for match in matching.matches:
            for item, figure in _figures(match, log_is_a):
                code = _detected_as(item)
                counted[code][figure].add(item)
                if CODES[code].kind == "defect" if code in CODES else code != _UNUSUAL:
                    counted[ALL_DEFECTS][figure].add(item)
    return [
        CodeScore(code, metres, **{figure: len(items) for figure, items in counted[code].items()})
        for code in sorted(counted, key=lambda code: (code == ALL_DEFECTS, code))
    ]


def _detected_as(item: Item) -> str:
    entry = item.entry
    own = (entry.pacp or entry.label) if entry.detected_code is None else None
    return item.code or own or _UNUSUAL


def _figures(match: Match, log_is_a: bool) -> list[tuple[Item, str]]:
    logged, found = _roles(match, log_is_a)
    if match.status == "not_covered":
        return []
    if found and found.entry.review == "added":
        found = None  # The reviewer's, not the model's.
    if logged:
        is_flagged = match.nearby and match.nearby.entry.review != "added"
        figures = ["logged", *(["found"] if found else ["misnamed"] if is_flagged else [])]
        return [(logged, figure) for figure in figures]
    if not found:
        return []
    is_misnamed = match.nearby and found.code != found.entry.code
    return [(found, "confirmed" if _is_confirmed(found) and not is_misnamed else "false_alarms")]
