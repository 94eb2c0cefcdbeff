"""The record that every exchange format is read into and written from."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from sewerlens.core.tables import Unit
from sewerlens.standards.code_list import ABANDONED, FINISH_NODE, NO_VISION, START_NODE
from sewerlens.standards.codes import CODES
from sewerlens.standards.fields import Coding
from sewerlens.standards.pipes import METRES, PipeFacts

Review = Literal["unreviewed", "accepted", "rejected", "added"]

# No format has fields for these, so they travel in remarks, where people see them too.
MODEL_MARK = "[model, not reviewed]"
UNCODED_MARK = "[no code]"
WAITING_REMARK = "{} observation(s) of a model wait for review and are not in this file"
_WAITING = re.compile(re.escape(WAITING_REMARK).replace(r"\{\}", r"(\d{1,9})"))


class Entry(Coding):
    """One row of a log.

    A continuous observation is either one entry with an `end_distance`, or several whose
    `continuous` marks pair them: `A1` opens, `C1` changes and `B1` closes.

    Attributes:
        text_1: A first quantity that is no number, such as a node's name.
        time: Seconds into the video.
        review: None for what an operator logged.
        detected_code: The model's own code, where a reviewer chose another.
        is_feature: Whether it is known to be no defect, whatever its code.
        extra: The source's other fields, by its own names.
    """

    label: str | None = None
    continuous: str | None = None
    text_1: str | None = None
    text_2: str | None = None
    time: float | None = None
    end_time: float | None = None
    photo: str | None = None
    review: Review | None = None
    detected_code: str | None = None
    is_feature: bool = False
    extra: dict[str, str] = Field(default_factory=dict)

    @property
    def is_defect(self) -> bool:
        """An unknown code counts, so that it cannot pass for sound pipe."""
        if self.code in CODES:
            return CODES[self.code].kind == "defect"
        # The standard's AE codes record a change in the pipe's shape, material and the like.
        return not (self.is_feature or (self.code or "").startswith(("AE", "BC", "BD")))


class Node(NamedTuple):
    """One end of a pipe."""

    name: str | None
    x: float | None = None
    y: float | None = None


class Frame(NamedTuple):
    """A picture of the run, with no box drawn."""

    distance: float
    time: float | None
    photo: str


@dataclass
class Inspection:
    """One run along one pipe.

    Attributes:
        place: Where it was read, for messages; in a file, that is at `line`.
        unit: Of the entries' distances and of `inspected_length`; None if not known.
        folder: What photos' paths are relative to.
        route: Its start and its far end, where the file does not say which is upstream.
        looked_for: The codes that a model can find; None for an operator's log.
    """

    pipe: PipeFacts
    entries: list[Entry]
    place: str = ""
    unit: Unit | None = "m"
    video: str | None = None
    inspected_length: float | None = None
    note: str | None = None
    extra: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None
    looked_for: frozenset[str] | None = None
    frames: tuple[Frame, ...] = ()
    line: int = 0
    route: tuple[Node, Node] | None = None

    @property
    def name(self) -> str:
        """What a person knows it by."""
        nodes = "-".join(filter(None, self.nodes))
        return self.pipe.id or nodes or self.video or self.place

    @property
    def ends(self) -> tuple[Node, Node]:
        """Where the camera started, and where it was heading."""
        pipe = self.pipe
        upstream, downstream = pipe_ends(pipe)
        if pipe.direction and (upstream != Node(None) or downstream != Node(None)):
            return (
                (upstream, downstream) if pipe.direction == "downstream" else (downstream, upstream)
            )
        start, finish = self.last(START_NODE), self.last(FINISH_NODE)
        return self.route or (
            Node(start.text_1 if start else None),
            Node(finish.text_1 if finish else None),
        )

    @property
    def nodes(self) -> tuple[str | None, str | None]:
        """The names of its `ends`."""
        start, finish = self.ends
        return start.name, finish.name

    @property
    def withheld(self) -> int:
        """How many observations its remarks say were left out for want of a review."""
        remarks = (_WAITING.search(entry.note) for entry in self.entries if entry.note)
        return sum(int(found[1]) for found in remarks if found)

    @property
    def waiting(self) -> int:
        """How many of a model's findings nobody has reviewed."""
        firsts = (e for e in self.entries if not (e.continuous or "").startswith(("B", "C")))
        return self.withheld + sum(e.review == "unreviewed" and e.is_defect for e in firsts)

    @property
    def is_whole(self) -> bool:
        """Whether all of the pipe was seen. A work order has no entries at all."""
        codes = {entry.code for entry in self.entries}
        stopped = ABANDONED in codes and FINISH_NODE not in codes
        return bool(codes) and not stopped and NO_VISION not in codes

    @property
    def reach(self) -> float | None:
        """The furthest distance that it names."""
        ends = (e.distance if e.end_distance is None else e.end_distance for e in self.entries)
        return max((end for end in ends if end is not None), default=None)

    @property
    def length_seen(self) -> float | None:
        """A plain list of defects is of the whole pipe: its last row is not where the run ended."""
        if self.inspected_length is not None:
            return self.inspected_length
        if any(entry.code in (START_NODE, FINISH_NODE, ABANDONED) for entry in self.entries):
            return self.reach
        length = self.pipe.length if self.entries else None
        return length and length / METRES[self.unit or "m"]

    def last(self, code: str) -> Entry | None:
        """Its last entry with that code."""
        return next((entry for entry in reversed(self.entries) if entry.code == code), None)

    def in_metres(self) -> "Inspection":
        """The same, with distances in metres if its unit is known."""
        if self.unit != "ft":
            return self

        def metres(feet: float | None) -> float | None:
            return None if feet is None else round(feet * METRES["ft"], 3)

        entries = [
            e.model_copy(
                update={"distance": metres(e.distance), "end_distance": metres(e.end_distance)}
            )
            for e in self.entries
        ]
        return replace(
            self,
            unit="m",
            entries=entries,
            inspected_length=metres(self.inspected_length),
            frames=tuple(f._replace(distance=f.distance * METRES["ft"]) for f in self.frames),
        )

    def completed_by(self, known: PipeFacts) -> "Inspection":
        """The same, with the facts that it lacks taken from `known`."""
        facts = known.model_dump(exclude_none=True) | self.pipe.model_dump(exclude_none=True)
        if (direction := facts.get("direction")) and not self.pipe.direction:
            facts = node_facts(self.ends, direction) | facts
        return replace(self, pipe=PipeFacts(**facts))


def pipe_ends(pipe: PipeFacts) -> tuple[Node, Node]:
    """The upstream and the downstream one."""
    return (
        Node(pipe.upstream_manhole, pipe.upstream_x, pipe.upstream_y),
        Node(pipe.downstream_manhole, pipe.downstream_x, pipe.downstream_y),
    )


def node_facts(route: tuple[Node, Node], direction: str) -> dict[str, Any]:
    """The pipe's facts that follow from a run's start and far end."""
    ends = ("upstream", "downstream")[:: 1 if direction == "downstream" else -1]
    return {
        f"{end}_{name}": value
        for end, node in zip(ends, route, strict=True)
        for name, value in zip(("manhole", "x", "y"), node, strict=True)
    }


@dataclass
class Log:
    """What a source holds.

    Attributes:
        format: The format whose names the `extra` fields have.
        errors: A line for each part that could not be read.
        register: Pipes that the source describes, inspected or not.
        frame: An XML source's text, with an inspection's position in place of each, so that
            whatever else it holds can be written again.
        unread: What else it holds, counted by name.
    """

    format: str
    inspections: list[Inspection] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    crs: str | None = None
    language: str = "en"
    register: list[PipeFacts] = field(default_factory=list)
    frame: list[str | int] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)

    def refuse(self, error: Exception, pipe_id: str | None) -> None:
        """Record why a pipe could not be read."""
        self.errors.append(f"{error}; {f'pipe {pipe_id}' if pipe_id else 'its pipe'} is left out")
