"""What every writer does alike: asking for mandatory fields, and counting what is left out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from sewerlens.core.errors import ExchangeError
from sewerlens.standards.code_list import REMARK
from sewerlens.standards.inspections import MODEL_MARK, UNCODED_MARK, Entry, Inspection, Log
from sewerlens.standards.materials import MATERIAL_CODES, USE_CODES, Scheme, material_named
from sewerlens.standards.pipes import PipeFacts

Piece = TypeVar("Piece")

COORDINATES = ("upstream_x", "upstream_y", "downstream_x", "downstream_y")
IDENTITY = ("id", "upstream_manhole", "downstream_manhole", "direction", "date")
# Fields that stay in `extra` only for their spelling; the record holds their meaning.
_RESTATED = frozenset(
    ("AAB", "AAD", "AAE", "AAF", "AAG", "AAK", "ABA", "G", "N", "PositionVon", "Timecode")
) | {"InspectionID", "ConditionID"}


@dataclass
class Tally:
    """What became of a log when it was written.

    Attributes:
        left_out: For each field that the format cannot hold, how many values it had.
        wanted: For each fact that the format expects, how many pipes lacked it.
        errors: A line for each pipe that could not be written.
        kept_the_rest: Whether the source's other records were written too.
    """

    pipes: int = 0
    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    wanted: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    kept_the_rest: bool = False

    def each(self, log: Log, write: Callable[[Inspection], Piece]) -> Iterator[tuple[int, Piece]]:
        """The position and piece of each inspection that `write` does not refuse.

        Raises `ExchangeError` if it refuses them all: an empty file would pass for a result.
        """
        for position, inspection in enumerate(log.inspections):
            counts = self.rows, self.left_out.copy()
            try:
                piece = write(inspection)
            except ExchangeError as error:
                self.rows, self.left_out = counts
                name = inspection.name
                self.errors.append(f"{inspection.place}: pipe {name} is left out: {error}")
            else:
                self.pipes += 1
                yield position, piece
        if not self.pipes:
            causes = self.errors or ["there is no inspection to write"]
            raise ExchangeError("\n".join(causes))

    def omit(self, names: Iterable[str]) -> None:
        """Count a source's own fields as left out, each group of them once."""
        groups = {name.partition("/")[0].partition("[")[0] for name in names}
        self.left_out.update(sorted(groups - _RESTATED))

    def omit_header(self, inspection: Inspection) -> None:
        """Count an inspection's own fields as left out."""
        self.omit(inspection.extra)
        if "AAD" in inspection.extra and not inspection.pipe.upstream_manhole:
            self.left_out["nodes 1 and 2, since it is not known which is upstream"] += 1

    def omit_fields(self, record: object, names: Iterable[str]) -> None:
        """Count those of the record's fields that have a value."""
        for name in names:
            if getattr(record, name) is not None:
                self.left_out[name] += 1

    def expect(self, pipe: PipeFacts, names: Iterable[str]) -> None:
        """Count the facts that the format asks for, but can do without."""
        self.wanted.update(name for name in names if getattr(pipe, name) is None)

    def material(self, pipe: PipeFacts, scheme: Scheme) -> str | None:
        """The scheme's code for the pipe's material."""
        code = MATERIAL_CODES[scheme].codes.get(material_named(pipe.material) or "")
        if pipe.material and not code:
            self.left_out[f"material '{pipe.material}'"] += 1
        return code

    def remark_instead(self, entry: Entry, name: str | None) -> Entry:
        """A general remark in place of an observation that the format has no code for."""
        self.left_out[f"a code for {name or 'an observation'} (written as a remark)"] += 1
        details = (name, entry.char_1, entry.char_2, entry.note)
        note = " ".join(filter(None, (UNCODED_MARK if entry.is_defect else None, *details)))
        return entry.model_copy(
            update={"code": REMARK, "pacp": None, "char_1": None, "char_2": None, "note": note}
        )


def use_code(pipe: PipeFacts, scheme: Scheme) -> str | None:
    """The scheme's code for what the sewer carries."""
    return USE_CODES[scheme].codes.get(pipe.sewer_use or "")


def require(inspection: Inspection, facts: Collection[str], *, distances: bool = True) -> None:
    """Refuse an inspection that lacks a mandatory field, by its column in the sheet."""
    missing = [name for name in facts if getattr(inspection.pipe, name) is None]
    columns = ["pipe_id" if name == "id" else name for name in missing]
    unplaced = sum(entry.distance is None for entry in inspection.entries) if distances else 0
    if inspection.unit is None and not unplaced:
        columns.append("unit")
    if columns:
        raise ExchangeError(f"give {', '.join(columns)} in the sheet (--surveys)")
    if unplaced:
        raise ExchangeError(f"{unplaced} row(s) have no distance, which this format needs")


def remark_of(entry: Entry) -> str | None:
    """Its note, which starts by saying so if only a model vouches for it."""
    if entry.review == "unreviewed":
        return f"{MODEL_MARK} {entry.note or ''}".rstrip()
    return entry.note
