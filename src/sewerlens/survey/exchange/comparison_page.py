"""The page of a comparison: each pipe's two surveys side by side, with pictures."""

from collections import Counter
from dataclasses import dataclass
from math import floor, log10
from pathlib import Path
from typing import Any

from sewerlens.standards.codes import CODES
from sewerlens.standards.comparing.findings import NOT_COVERED, CodeScore, Finding, name_of
from sewerlens.standards.comparing.matches import Match, Matching
from sewerlens.standards.comparing.sides import Interval, Item, Side
from sewerlens.standards.inspections import Frame
from sewerlens.standards.pipes import METRES
from sewerlens.survey.exchange.photos import copy_photo, name_for, read_photo
from sewerlens.survey.report.rendering import render_to

PICTURES = "comparison_pictures"
# From what needs attention first to what needs none, each with its colour.
_COLOURS = {
    "worse": "#b3261e",
    "missed": "#b3261e",
    "new": "#c96a00",
    "not logged": "#6b3fa0",
    "not logged, unconfirmed": "#c96a00",
    "false alarm": "#7a6a55",
    "gone": "#0b5cab",
    "better": "#17693a",
    "found": "#17693a",
    "unchanged": "#586672",
    NOT_COVERED: "#9aa5ae",
}
_URGENT = ("worse", "missed", "new", "not logged")
# What lies at a distance is in full view from about this far before it, in metres.
_VIEW_AHEAD, _VIEW_WITHIN = 0.3, 1.5
_SAME_MOMENT = 10.0


@dataclass(frozen=True)
class ComparedPipe:
    """`units` are those of A's and B's own counters."""

    name: str
    matching: Matching
    findings: list[tuple[Match, Finding]]
    units: list[str]
    a_is_earlier: bool


def write_page(
    path: Path,
    sources: list[str],
    pipes: list[ComparedPipe],
    scores: list[CodeScore],
    job: str,
    log_is_a: bool,
    notes: list[str],
) -> None:
    """Pipes with the most to look at come first. Pictures are copied into a folder beside it."""
    paired = [pipe for pipe in pipes if pipe.matching.a and pipe.matching.b]
    shown = [_pipe_view(pipe, job, log_is_a, path.parent) for pipe in paired]
    shown.sort(key=lambda view: [-view["counts"].get(name, 0) for name in _URGENT])
    render_to(
        path,
        "comparison.html",
        job=job,
        sources=sources,
        colours=_COLOURS,
        counts=_counts(paired),
        metres=sum(pipe.matching.shared_length for pipe in paired),
        scores=[(score, CODES[score.code].name if score.code in CODES else "") for score in scores],
        pipes=shown,
        alone=[
            (pipe.name, "A" if pipe.matching.a else "B", len(pipe.findings))
            for pipe in pipes
            if not (pipe.matching.a and pipe.matching.b)
        ],
        notes=notes,
    )


def _counts(pipes: list[ComparedPipe]) -> dict[str, int]:
    counts = Counter(finding.name for pipe in pipes for _, finding in pipe.findings)
    return {name: counts[name] for name in _COLOURS if counts[name]}


def _pipe_view(pipe: ComparedPipe, job: str, log_is_a: bool, folder: Path) -> dict[str, Any]:
    matching, alignment = pipe.matching, pipe.matching.alignment
    start, end = matching.extent
    metres = METRES[pipe.units[0]]

    def across(place: Interval | None) -> list[float] | None:
        """In percent of the drawing's width."""
        shares = ((at - start) / max(end - start, 0.1) for at in place or ())
        return [round(100 * min(max(share, 0), 1), 2) for share in shares] or None

    roles, a_first = (("Operator", "Model"), log_is_a)
    if job == "history":
        roles, a_first = ("Earlier", "Later"), pipe.a_is_earlier
    sides = [side for side in (matching.a, matching.b) if side]
    rows = []
    for match, finding in pipe.findings:
        on_b = match.b.place if match.b else None
        places = (
            match.a.place if match.a else None,
            alignment.onto_a(on_b) if on_b and alignment else None,
        )
        cells = [
            _item_view(item, side, unit, folder) | {"across": across(place)}
            if item
            else _view_of_place(match, side, matching, folder)
            for item, side, unit, place in zip(
                (match.a, match.b), sides, pipe.units, places, strict=True
            )
        ]
        at = None if match.place is None else match.place[0] / metres
        rows.append({"finding": finding, "at": at, "across": across(match.place), "cells": cells})
    return {
        "name": pipe.name,
        "counts": _counts([pipe]),
        "unit": pipe.units[0],
        "alignment": _alignment_text(matching, pipe.units[0]),
        "ticks": [
            (tick, across((tick * metres,) * 2)) for tick in _ticks(start / metres, end / metres)
        ],
        "sides": [
            {
                "role": role,
                "inspection": side.inspection,
                "unseen": [across(part) for part in matching.unseen(side)],
            }
            for role, side in zip(roles[:: 1 if a_first else -1], sides, strict=True)
        ],
        "rows": rows,
    }


def _alignment_text(matching: Matching, unit: str) -> str:
    alignment = matching.alignment
    if alignment is None:
        return "The runs could not be lined up."
    way = "in opposite directions" if alignment.scale < 0 else "in the same direction"
    drift = 100 * (1 / abs(alignment.scale) - 1)
    return (
        f"Surveyed {way}. B's zero is at {alignment.offset / METRES[unit]:z.1f} {unit} on A's "
        f"counter, and its drift against that is {drift:+z.1f}%."
    )


def _ticks(start: float, end: float) -> list[float]:
    rough = max(end - start, 1) / 10
    power = 10 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [count * step for count in range(-floor(-start / step), floor(end / step) + 1)]


def _item_view(item: Item, side: Side, unit: str, folder: Path) -> dict[str, Any]:
    span = item.span
    ends = (span.start, span.end) if span.length else (span.start,)
    distances = " to ".join(f"{end / METRES[unit]:z.1f}" for end in ends if end is not None)
    photos = (_copied(side, row.photo, folder) for row in span.rows)
    return {
        "name": name_of(item),
        "code": item.code or item.entry.pacp or "",
        "entry": item.entry,
        "distance": f"{distances} {unit}" if distances else "no distance",
        "picture": next(filter(None, photos), None),
    }


def _view_of_place(match: Match, side: Side, matching: Matching, folder: Path) -> dict[str, Any]:
    """What the side that has no observation saw there, if it kept frames."""
    frame, item = None, match.a or match.b
    if item and match.place and matching.alignment and match.status != "not_covered":
        scale, offset = matching.alignment.scale, matching.alignment.offset
        own = match.place if side is matching.a else [(at - offset) / scale for at in match.place]
        frame = _nearest_frame(side.inspection.frames, min(own) - _VIEW_AHEAD, item.entry.time)
    picture = _copied(side, frame.photo, folder) if frame else None
    return {"name": None, "across": None, "picture": picture}


def _nearest_frame(frames: tuple[Frame, ...], distance: float, time: float | None) -> Frame | None:
    """If time agrees too, it is the same footage, in which the camera may have turned to look."""
    near = [frame for frame in frames if abs(frame.distance - distance) <= _VIEW_WITHIN]
    lags = {f: abs(f.time - time) for f in near if f.time is not None and time is not None}
    if lags and min(lags.values()) <= _SAME_MOMENT:
        return min(lags, key=lags.__getitem__)
    return min(near, key=lambda frame: abs(frame.distance - distance), default=None)


def _copied(side: Side, name: str | None, folder: Path) -> str | None:
    photo = read_photo(side.inspection.folder, name)
    if not (photo and name):
        return None
    copy = f"{PICTURES}/{name_for(photo, name)}"
    copy_photo(photo, folder / copy)
    return copy
