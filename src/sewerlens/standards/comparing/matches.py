"""Sorts two inspections' observations into those in both, in one only, and not covered."""

from dataclasses import dataclass
from math import inf
from typing import Literal

from sewerlens.standards.comparing.alignment import (
    Alignment,
    align,
    clock_likeness,
    gap,
    pair_items,
)
from sewerlens.standards.comparing.sides import Interval, Item, Side

Status = Literal["both", "only_a", "only_b", "not_covered"]


@dataclass(frozen=True)
class Match:
    """An observation in one inspection or both.

    Attributes:
        place: In metres on A's counter, or on its own if the two could not be lined up.
        nearby: For one without a partner, the other side's under another code at that place.
    """

    status: Status
    a: Item | None
    b: Item | None
    place: Interval | None
    nearby: Item | None = None


@dataclass(frozen=True)
class Matching:
    """Two inspections of a pipe. Either may be missing, and then nothing is covered."""

    a: Side | None
    b: Side | None
    alignment: Alignment | None
    matches: list[Match]

    def unseen(self, side: Side | None) -> list[Interval]:
        """What that side says nothing about, on A's counter."""
        if side is None or (self.alignment is None and side is not (self.a or self.b)):
            return [(-inf, inf)]
        if side is self.b and self.alignment:
            return [self.alignment.onto_a(part) for part in side.unseen]
        return side.unseen

    @property
    def extent(self) -> Interval:
        """As much of the pipe as either shows, on A's counter."""
        first = self.a or self.b
        ends = [first.start, first.reach] if first else [0.0]
        if self.b and self.alignment:
            ends += self.alignment.onto_a((self.b.start, self.b.reach))
        ends += [end for match in self.matches for end in match.place or ()]
        return min(ends), max(ends)

    @property
    def shared_length(self) -> float:
        """The metres that both covered."""
        reached, end = self.extent
        length = 0.0
        for start, stop in sorted([*self.unseen(self.a), *self.unseen(self.b), (end, inf)]):
            length += max(min(start, end) - reached, 0)
            reached = max(reached, stop)
        return length


def match_sides(a: Side | None, b: Side | None, tolerance: float) -> Matching:
    """`tolerance` is how far apart, in metres, the same observation may be once lined up."""
    alignment = align(a, b, tolerance) if a and b else None
    matching = Matching(a, b, alignment, [])
    if not (a and b and alignment):
        matching.matches.extend(
            Match("not_covered", i, None, i.place) for i in (a.items if a else ())
        )
        matching.matches.extend(
            Match("not_covered", None, i, i.place) for i in (b.items if b else ())
        )
        return matching
    places = {item: item.place for item in a.items}
    places |= {item: item.place and alignment.onto_a(item.place) for item in b.items}
    pairs = pair_items(a, b, alignment, tolerance)
    paired = {item for pair in pairs for item in pair}
    matching.matches.extend(Match("both", first, second, places[first]) for first, second in pairs)

    def near(item: Item, others: list[Item], within: float) -> list[Item]:
        here = places[item]
        gaps = {o: gap(here, there) for o in others if here and (there := places[o])}
        return sorted((other for other in gaps if gaps[other] <= within), key=gaps.__getitem__)

    for own, other in ((a, b), (b, a)):
        unseen = matching.unseen(other)
        for item in (item for item in own.items if item not in paired):
            place, partner, nearby = places[item], None, None
            # One side may code as a stretch what the other codes point by point.
            stretches = [
                stretch
                for stretch in near(item, other.items, 0)
                if stretch.code == item.code
                and stretch.span.length > item.span.length + tolerance
                and clock_likeness(item.hours, stretch.hours, alignment.mirrors_clock)
            ]
            status: Status = "only_a" if own is a else "only_b"
            if stretches:
                status, partner = "both", stretches[0]
            elif not place or any(gap(place, part) <= tolerance / 2 for part in unseen):
                status = "not_covered"
            else:
                lone = (o for o in near(item, other.items, tolerance) if o not in paired)
                nearby = next((o for o in lone if o.code != item.code), None)
            first, second = (item, partner) if own is a else (partner, item)
            matching.matches.append(Match(status, first, second, place, nearby))
    matching.matches.sort(key=lambda match: match.place or (inf, inf))
    return matching
