"""The order in which a run's observations deserve a reviewer's time, and which are alike."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sewerlens.survey.records import Observation
from sewerlens.survey.tracking.clock import hours_apart, middle_hour

_SMALLEST_GROUP = 3
_ALIKE_WITHIN_HOURS = 2


class Ranked(NamedTuple):
    """An observation, its `strength` among those of its kind, and whether it is like the pipe."""

    observation: Observation
    strength: float
    looks_ordinary: bool


class Groups:
    """Sorts observations by their label and their part of the ring."""

    def __init__(self) -> None:
        self._firsts: list[Observation] = []

    def add(self, observation: Observation) -> Observation:
        """The first of its like, which may be itself."""
        for first in self._firsts:
            if _are_alike(first, observation):
                return first
        self._firsts.append(observation)
        return observation


def rank_and_group(found: Sequence[Ranked]) -> list[Observation]:
    """All of them in the same order, with `rank` and `group`.

    First come the defects that stand out, then what is unusual, then the defects that look like
    the rest of the pipe, and last those among these that come again and again.
    """
    groups = Groups()
    firsts = {
        entry.observation.id: groups.add(entry.observation).id
        for entry in found
        if entry.looks_ordinary
    }
    sizes = Counter(firsts.values())
    group_of = {
        member: first for member, first in firsts.items() if sizes[first] >= _SMALLEST_GROUP
    }

    def priority(entry: Ranked) -> tuple[bool, bool, bool, float]:
        observation = entry.observation
        is_unusual = observation.kind == "unusual"
        return observation.id in group_of, entry.looks_ordinary, is_unusual, -entry.strength

    ordered = sorted(
        (entry for entry in found if entry.observation.kind != "feature"), key=priority
    )
    rank_of = {entry.observation.id: rank for rank, entry in enumerate(ordered, start=1)}
    return [
        observation.model_copy(
            update={"rank": rank_of.get(observation.id), "group": group_of.get(observation.id)}
        )
        for observation, _, _ in found
    ]


def _are_alike(first: Observation, second: Observation) -> bool:
    if first.label != second.label:
        return False
    hours = [middle_hour(found.clock_from, found.clock_to) for found in (first, second)]
    if hours[0] is None or hours[1] is None:
        return hours[0] is hours[1]
    return hours_apart(hours[0], hours[1]) <= _ALIKE_WITHIN_HOURS
