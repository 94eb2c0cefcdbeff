"""Lines two runs up, allowing for opposite directions and a counter's offset and drift."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from sewerlens.standards.comparing.sides import Interval, Item, Side

MAX_DRIFT = 0.06
MAX_OFFSET = 15.0
# How far two counters that agree put one thing apart, in metres.
_SCATTER = 0.3
_STEP = 0.1
# Scores count in pairs of observations. A shift must win more of them than it costs.
_NODE_WEIGHT, _FEATURE_WEIGHT, _COMMON_FROM = 0.5, 1.5, 4
_COST_PER_METRE, _MOST_SHIFT_COST, _COST_PER_DRIFT = 0.6, 1.5, 10.0
_SURE_SCORE = 2.5
_OPPOSITE_HOURS = 4

Pair = tuple[Item, Item]


@dataclass(frozen=True)
class Alignment:
    """B's distance `x` is A's `scale * x + offset`. The scale is negative for opposite runs."""

    scale: float
    offset: float
    mirrors_clock: bool

    def onto_a(self, place: Interval) -> Interval:
        """A part of B, on A's counter."""
        first, second = sorted(self.scale * end + self.offset for end in place)
        return first, second


class _Fit(NamedTuple):
    score: float
    alignment: Alignment


def align(a: Side, b: Side) -> Alignment | None:
    """None if the runs are opposite, and neither a length nor the observations tie them."""
    is_opposite = _are_opposite(a, b)
    along = None if is_opposite else _search(a, b, 1, False)
    against = None if is_opposite is False else _search(a, b, -1, True)
    if against and (unmirrored := _search(a, b, -1, False)):
        # Some programs turn a run's clock positions to face downstream.
        against = unmirrored if unmirrored.score > against.score + _SURE_SCORE else against
    if along and against and against.score <= along.score + _SURE_SCORE / 2:
        against = None
    best = against or along
    return _refined(a, b, best.alignment) if best else None


def _are_opposite(a: Side, b: Side) -> bool | None:
    (start_a, end_a), (start_b, end_b) = a.inspection.nodes, b.inspection.nodes
    if start_a and start_a != end_a and (start_a == start_b) != (start_a == end_b):
        return start_a == end_b
    directions = a.inspection.pipe.direction, b.inspection.pipe.direction
    return directions[0] != directions[1] if all(directions) else None


def _nodes(a: Side, b: Side, sign: int) -> list[tuple[float, float]]:
    """The places that both counters know, on A's and on B's."""
    ends = zip((a.start, a.finish), (b.start, b.finish)[::sign], strict=True)
    known = [(on_a, on_b) for on_a, on_b in ends if on_a is not None and on_b is not None]
    length = a.inspection.pipe.length or b.inspection.pipe.length
    return known or ([(length, b.start)] if length else [])


def _search(a: Side, b: Side, sign: int, mirrors: bool) -> _Fit | None:
    """Every pair of one code votes for the shift that would join it, at each drift."""
    nodes = _nodes(a, b, sign)
    votes = [(*node, _NODE_WEIGHT) for node in nodes] + [
        (_middle(first), _middle(second), weight * _trust(firsts, seconds))
        for firsts, seconds in _by_code(a, b)
        for first in firsts
        for second in seconds
        if _are_as_long(first, second) and (weight := _likeness(first, second, mirrors))
    ]
    if not votes:
        return None
    on_a, on_b, weights = np.array(votes).T
    anchor_a, anchor_b = nodes[0] if nodes else (float(on_a.mean()), float(on_b.mean()))
    limit = MAX_OFFSET if nodes else min(float(np.ptp(on_a) + np.ptp(on_b)) + 1, 1000)
    edges = np.arange(-round(limit / _STEP) - 0.5, round(limit / _STEP) + 1) * _STEP
    shifts = edges[:-1] + _STEP / 2
    cost = np.minimum(abs(shifts) * _COST_PER_METRE, _MOST_SHIFT_COST) * bool(nodes)
    kernel = np.exp(-0.5 * (np.arange(-9, 10) * _STEP / _SCATTER) ** 2)
    steps = int(np.clip(np.ptp(on_b) * MAX_DRIFT / _SCATTER, 3, 60))
    fits = []
    for drift in np.linspace(-MAX_DRIFT, MAX_DRIFT, 2 * steps + 1):
        scale = sign * (1 + float(drift))
        offset = anchor_a - scale * anchor_b
        # The first and last bins take the votes that lie beyond the edges.
        bins = edges.searchsorted(on_a - scale * on_b - offset, "right")
        counts = np.bincount(bins, weights, len(edges) + 1)[1:-1]
        scores = np.convolve(counts, kernel, "same") - cost - abs(drift) * _COST_PER_DRIFT
        best = int(scores.argmax())
        fits.append(_Fit(scores[best], Alignment(scale, offset + float(shifts[best]), mirrors)))
    fit = max(fits, key=lambda fit: fit.score)
    return fit if nodes or fit.score >= _SURE_SCORE else None


def _trust(firsts: list[Item], seconds: list[Item]) -> float:
    """Connections stay where they are. A defect that is everywhere fits any shift."""
    if not firsts[0].entry.is_defect:
        return _FEATURE_WEIGHT
    return min(_COMMON_FROM / max(len(firsts), len(seconds)), 1) ** 0.5


def _are_as_long(first: Item, second: Item) -> bool:
    """Only then do their middles mark one place."""
    return abs(first.span.length - second.span.length) <= 4 * _SCATTER


def _refined(a: Side, b: Side, alignment: Alignment) -> Alignment:
    """Least squares over the pairs, which moves the scale only as far as they demand."""
    pairs = [pair for pair in pair_items(a, b, alignment, _SCATTER) if _are_as_long(*pair)]
    if len(pairs) < 3:
        return alignment
    on_a, on_b = np.array([(_middle(first), _middle(second)) for first, second in pairs]).T
    errors, centred = on_a - alignment.scale * on_b - alignment.offset, on_b - on_b.mean()
    turn = float(errors @ centred / (centred @ centred + (_SCATTER / 0.01) ** 2))
    offset = alignment.offset + float(errors.mean() - turn * on_b.mean())
    return replace(alignment, scale=alignment.scale + turn, offset=offset)


def pair_items(a: Side, b: Side, alignment: Alignment, tolerance: float) -> list[Pair]:
    """Observations of one code within `tolerance` of each other, each at most once."""
    pairs = []
    for firsts, seconds in _by_code(a, b):
        worth = np.array(
            [
                [_worth(first, second, alignment, tolerance) for second in seconds]
                for first in firsts
            ]
        )
        chosen = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
        pairs += [(firsts[row], seconds[column]) for row, column in chosen if worth[row, column]]
    return pairs


def gap(first: Interval, second: Interval) -> float:
    """0 if they overlap."""
    return max(first[0] - second[1], second[0] - first[1], 0)


def _worth(first: Item, second: Item, alignment: Alignment, tolerance: float) -> float:
    assert first.place
    assert second.place
    place = alignment.onto_a(second.place)
    if gap(first.place, place) > tolerance:
        return 0
    apart = (abs(first.place[0] - place[0]) + abs(first.place[1] - place[1])) / 2 / tolerance
    return _likeness(first, second, alignment.mirrors_clock) / (1 + 2 * apart**2)


def _likeness(first: Item, second: Item, mirrors: bool) -> float:
    """From 1 down to 0, which is for opposite walls."""
    likeness = clock_likeness(first.hours, second.hours, mirrors)
    for name in ("char_1", "char_2"):
        letters = getattr(first.entry, name), getattr(second.entry, name)
        if all(letters) and letters[0] != letters[1]:
            likeness *= 0.7
    if sizes := [abs(size) for item in (first, second) if (size := item.entry.quantity_1)]:
        likeness *= 0.6 + 0.4 * min(sizes) / max(sizes)
    return likeness


@lru_cache(maxsize=1 << 14)
def clock_likeness(first: frozenset[int], second: frozenset[int], mirrors: bool) -> float:
    """1 for the same hours, and 0 for opposite walls."""
    second = frozenset(-hour % 12 for hour in second) if mirrors else second
    if first == second:
        return 1.0
    if not first or not second:
        return 0.85
    apart = min(min((x - y) % 12, (y - x) % 12) for x in first for y in second)
    return 0.8 * max(1 - apart / _OPPOSITE_HOURS, 0)


def _by_code(a: Side, b: Side) -> list[tuple[list[Item], list[Item]]]:
    groups: dict[str | None, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for position, side in enumerate((a, b)):
        for item in side.items:
            if item.place:
                # Those with no code are one group, since a file keeps their labels only as remarks.
                groups[item.code or item.entry.pacp][position].append(item)
    return [group for group in groups.values() if all(group)]


def _middle(item: Item) -> float:
    return sum(item.place or ()) / 2
