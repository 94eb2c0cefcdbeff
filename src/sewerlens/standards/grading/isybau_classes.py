"""ISYBAU's class of one defect, for tightness (D), stability (S) and operation (B)."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from math import inf
from typing import Any, NamedTuple

from sewerlens.standards.codes import CODES
from sewerlens.standards.grading.grade import WORST

GOALS = "DSB"


class Rule(NamedTuple):
    """`classes` is one class, or else each class's lowest quantity. Empty letters mean any."""

    char_1: str
    goals: str
    classes: int | Mapping[int, float]
    char_2: str = ""
    diameters: tuple[float, float] = (0, inf)
    rigid: bool | None = None


def _from(*limits: float) -> dict[int, float]:
    """Class 1 up to the first limit, and one more from each."""
    return dict(enumerate((0, *limits), 1))


_BLOCKAGE = _from(5, 20, 35, 50)
_GROWTH = {2: 0, 3: 10, 4: 20, 5: 30}
_FILLING = _from(10, 25, 40, 50)
# docs/grading.md says how well each is confirmed.
RULES = {
    "BAA": (
        Rule("", "S", {3: 0, 4: 6, 5: 15}, rigid=True),
        Rule("", "S", _from(2, 6, 10, 15), rigid=False),
        Rule("", "B", _FILLING),
    ),
    "BAB": (
        Rule("A", "DS", 1),
        Rule("B", "D", 3),
        Rule("C", "D", 4),
        Rule("BC", "S", 1, char_2="B"),
        Rule("BC", "S", {2: 0.5, 3: 2, 4: 5, 5: 10}, char_2="ACDE"),
    ),
    "BAC": (Rule("AB", "D", 4), Rule("AB", "S", 3), Rule("A", "B", 3), Rule("C", "DSB", 5)),
    "BAE": (Rule("", "D", {1: 0, 3: 100}), Rule("", "S", _from(10, 100))),
    "BAF": (
        Rule("AJ", "S", 1),
        Rule("BCF", "S", 2),
        Rule("DG", "S", 3),
        Rule("EHI", "S", 4),
        Rule("I", "D", 5),
        Rule("ABCDEFGHIJ", "B", 1),
        Rule("K", "B", 2),
        Rule("Z", "DSB", 1),
    ),
    "BAG": (Rule("", "B", _from(15, 40, 60, 75)),),
    "BAH": (Rule("BCD", "D", 3), Rule("Z", "D", 2)),
    "BAI": (
        Rule("A", "D", 3),
        Rule("A", "B", 1, char_2="A"),
        Rule("A", "B", 2, char_2="BCD"),
        Rule("Z", "B", _BLOCKAGE),
    ),
    "BAJ": (
        Rule("A", "D", _from(20, 30, 50, 70), diameters=(0, 400)),
        Rule("A", "D", _from(20, 40, 60, 80), diameters=(400, 800)),
        Rule("A", "D", _from(20, 40, 65, 90), diameters=(800, inf)),
        Rule("B", "D", _from(10, 15, 20, 30)),
        Rule("B", "B", _from(10)),
        Rule("C", "D", _from(5, 7, 9, 12), diameters=(0, 200)),
        Rule("C", "D", _from(2, 3, 4, 6), diameters=(200, 500)),
        Rule("C", "D", _from(1, 3, 4, 6), diameters=(500, inf)),
        Rule("", "S", 1),
    ),
    "BAL": (
        Rule("ABF", "D", 4),
        Rule("CD", "D", 3),
        Rule("GZ", "D", 2),
        Rule("E", "B", _BLOCKAGE),
        Rule("Z", "B", 2),
    ),
    "BAM": (Rule("", "D", 3), Rule("AC", "S", 2), Rule("B", "S", 1)),
    "BAN": (Rule("", "DS", 3),),
    "BAO": (Rule("", "DS", 4),),
    "BAP": (Rule("", "D", 4), Rule("", "S", 5)),
    "BBA": (Rule("", "D", 3), Rule("", "B", _GROWTH)),
    "BBB": (Rule("", "B", _GROWTH),),
    "BBC": (Rule("", "B", _FILLING),),
    "BBD": (Rule("", "D", 4), Rule("", "S", 5), Rule("", "B", _GROWTH)),
    "BBE": (Rule("DG", "D", 3), Rule("", "B", _BLOCKAGE)),
    "BBF": (
        Rule("AB", "D", 3),
        Rule("AB", "S", 2),
        Rule("AB", "B", 1),
        Rule("CD", "D", 4),
        Rule("C", "S", 3),
        Rule("D", "S", 4),
        Rule("CD", "B", 2),
    ),
    "BBG": (Rule("", "D", 4), Rule("", "S", 2)),
    "BBH": (Rule("", "B", 2),),
}

# A class for each of `GOALS`, where 0 is none.
Classes = tuple[int, ...]


class Possible(NamedTuple):
    """The classes that a defect could have, and the unknown fields that they depend on."""

    classes: frozenset[Classes]
    depends_on: tuple[str, ...]

    def span(self, goal: str | None = None) -> tuple[int, int]:
        """The lowest and highest class for a goal, or else for whichever goal is worst."""
        found = [each[GOALS.index(goal)] if goal else max(each) for each in self.classes]
        return min(found), max(found)


_NO_RULE = Possible(frozenset({(1, 0, 0), (0, 1, 0), (WORST,) * 3}), ("rule",))
_FIELDS = ("char_1", "char_2", "quantity_1", "diameter", "material")


@lru_cache(maxsize=1 << 14)
def possible_classes(
    code: str | None,
    char_1: str | None,
    char_2: str | None,
    quantity: float | None,
    diameter: float | None,
    rigid: bool | None,
) -> Possible:
    """Whatever is None, or not in the standard's list, is tried with every value that matters."""
    if code not in RULES:
        return _NO_RULE
    rules, listed = RULES[code], CODES[code]
    limits = {
        n for rule in rules if not isinstance(rule.classes, int) for n in rule.classes.values()
    }
    choices: list[list[Any]] = [
        [char_1] if char_1 in listed.char_1 else [*listed.char_1] or [""],
        [char_2] if char_2 in listed.char_2 else [*listed.char_2] or [""],
        [*limits | {0}] if quantity is None else [abs(quantity)],
        [diameter] if diameter else [*{rule.diameters[1] for rule in rules}],
        [True, False] if rigid is None else [rigid],
    ]
    found = {values: _classes(rules, *values) for values in product(*choices)}
    depends_on = tuple(
        name
        for place, name in enumerate(_FIELDS)
        if any(
            max(classes) != max(found[(*values[:place], choices[place][0], *values[place + 1 :])])
            for values, classes in found.items()
        )
    )
    return Possible(frozenset(found.values()), depends_on)


def _classes(
    rules: tuple[Rule, ...], char_1: str, char_2: str, quantity: float, diameter: float, rigid: bool
) -> Classes:
    classes = dict.fromkeys(GOALS, 0)
    for rule in rules:
        if (
            char_1 in (rule.char_1 or char_1)
            and char_2 in (rule.char_2 or char_2)
            and rule.diameters[0] < diameter <= rule.diameters[1]
            and rule.rigid in (None, rigid)
        ):
            limits = {rule.classes: 0.0} if isinstance(rule.classes, int) else rule.classes
            reached = max(
                (number for number, limit in limits.items() if quantity >= limit), default=0
            )
            classes |= dict.fromkeys(rule.goals, reached)
    return tuple(classes.values())
