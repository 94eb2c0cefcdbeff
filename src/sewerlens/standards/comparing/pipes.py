"""Finds, for each inspection in one source, that of the same pipe in another."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import PureWindowsPath

from sewerlens.standards.inspections import Inspection

Partners = tuple[Inspection | None, Inspection | None]

# A log is typed up within days of its footage.
SAME_SURVEY_DAYS = 7


def _id(inspection: Inspection) -> Hashable:
    return (inspection.pipe.id or "").casefold()


def _nodes(inspection: Inspection) -> Hashable:
    ends = (
        inspection.nodes
        if all(inspection.nodes)
        else (inspection.pipe.upstream_manhole, inspection.pipe.downstream_manhole)
    )
    return all(ends) and frozenset((end or "").casefold() for end in ends)


def _video(inspection: Inspection) -> Hashable:
    return PureWindowsPath(inspection.video or "").stem.casefold()


def pair_pipes(first: list[Inspection], second: list[Inspection]) -> list[Partners]:
    """By id, then by both nodes, then by video. Each inspection is in the result once."""
    partners: dict[int, int] = {}
    taken: set[int] = set()
    keys: tuple[Callable[[Inspection], Hashable], ...] = (_id, _nodes, _video)
    for key in keys:
        free: dict[Hashable, list[int]] = defaultdict(list)
        for position, inspection in enumerate(second):
            if position not in taken and (value := key(inspection)):
                free[value].append(position)
        offers = [
            (_closeness(inspection, second[other]), own, other)
            for own, inspection in enumerate(first)
            if own not in partners
            for other in free.get(key(inspection), ())
            # Cameras reuse file names, so a video does not outweigh two different ids.
            if key is not _video or not (inspection.pipe.id and second[other].pipe.id)
        ]
        for _, own, other in sorted(offers, key=lambda offer: offer[0], reverse=True):
            if own not in partners and other not in taken:
                partners[own] = other
                taken.add(other)
    if len(first) == len(second) == 1 and not (first[0].pipe.id and second[0].pipe.id):
        return [(first[0], second[0])]
    pairs: list[Partners] = [
        (inspection, second[partners[own]] if own in partners else None)
        for own, inspection in enumerate(first)
    ]
    return pairs + [(None, other) for position, other in enumerate(second) if position not in taken]


def _closeness(first: Inspection, second: Inspection) -> tuple[bool, bool, str, str, bool]:
    """Where a pipe comes several times: the same footage, the same day, or else the latest."""
    dates = first.pipe.date_shown or "", second.pipe.date_shown or ""
    is_same_video = bool(first.video) and _video(first) == _video(second)
    is_same_way = first.pipe.direction == second.pipe.direction
    is_same_day = dates[0] == dates[1]
    return is_same_video, is_same_day, *dates, is_same_way
