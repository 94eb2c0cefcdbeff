"""Sorts two inspections' observations into those in both, in one only, and not covered."""

from dataclasses import dataclass, replace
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

# In one inspection. The time to pair them grows with the square.
MAX_ROWS = 1000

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
    alignment = align(a, b) if a and b else None
    if not (a and b and alignment):
        matches = [Match("not_covered", item, None, item.place) for item in (a.items if a else ())]
        matches += (Match("not_covered", None, item, item.place) for item in (b.items if b else ()))
        return Matching(a, b, alignment, matches)
    matching, layout = Matching(a, b, alignment, []), _Layout(a, b, alignment, tolerance)
    matches = []
    for first, second in layout.pairs:
        place = layout.places[second if layout.is_longer(first, second) else first]
        matches.append(Match("both", first, second, place))
    for own, other in ((a, b), (b, a)):
        unseen = matching.unseen(other)
        for item in (item for item in own.items if item not in layout.partners):
            place, partner = layout.places[item], layout.stretch_around(item, other)
            on_a, on_b = (item, partner) if own is a else (partner, item)
            if partner:
                matches.append(Match("both", on_a, on_b, place))
            elif not place or any(gap(place, part) <= tolerance / 2 for part in unseen):
                matches.append(Match("not_covered", on_a, on_b, place))
            else:
                status: Status = "only_a" if own is a else "only_b"
                matches.append(
                    Match(status, on_a, on_b, place, layout.under_another_code(item, other))
                )
    return replace(matching, matches=sorted(matches, key=lambda match: match.place or (inf, inf)))


class _Layout:
    """Both sides' observations on A's counter, with those that pair one to one."""

    def __init__(self, a: Side, b: Side, alignment: Alignment, tolerance: float) -> None:
        self.places = {item: item.place for item in a.items}
        self.places |= {item: item.place and alignment.onto_a(item.place) for item in b.items}
        self.pairs = pair_items(a, b, alignment, tolerance)
        self.partners = dict(self.pairs) | {second: first for first, second in self.pairs}
        self._mirrors, self._tolerance = alignment.mirrors_clock, tolerance

    def is_longer(self, first: Item, second: Item) -> bool:
        return first.span.length > second.span.length + self._tolerance

    def stretch_around(self, item: Item, other: Side) -> Item | None:
        """One side may code as a stretch what the other codes point by point."""
        for stretch in self._near(item, other, 0):
            kinds = {item.entry.char_1, stretch.entry.char_1} - {None}
            is_alike = stretch.code == item.code and len(kinds) < 2
            has_twin = (
                stretch in self.partners
                and 2 * self.partners[stretch].span.length > stretch.span.length
            )
            if is_alike and self.is_longer(stretch, item) and not has_twin:
                return stretch
        return None

    def under_another_code(self, item: Item, other: Side) -> Item | None:
        near = self._near(item, other, self._tolerance)
        lone = (found for found in near if found not in self.partners and found.code != item.code)
        return min(lone, key=lambda found: abs(found.span.length - item.span.length), default=None)

    def _near(self, item: Item, other: Side, within: float) -> list[Item]:
        """The nearest first, and none on the opposite wall."""
        here = self.places[item]
        gaps = {
            found: gap(here, there)
            for found in other.items
            if here and (there := self.places[found]) and gap(here, there) <= within
        }
        facing = (f for f in gaps if clock_likeness(item.hours, f.hours, self._mirrors))
        return sorted(facing, key=gaps.__getitem__)
