"""EN 13508-2's codes for what is seen in a pipe, with the details that each one takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# A remark is about the inspection, not about the pipe.
Kind = Literal["defect", "feature", "remark"]

START_NODE, FINISH_NODE = "BCD", "BCE"
REMARK, ABANDONED, NO_VISION = "BDB", "BDC", "BDG"


@dataclass(frozen=True)
class Quantity:
    """A measurement. `char_1` lists the characterisations that take it; empty means all."""

    name: str
    unit: str
    char_1: str = ""


@dataclass(frozen=True)
class Code:
    """A main code. `char_1` and `char_2` map letters to meanings.

    `char_2_after` lists the first characterisations that a second may follow; empty means all.
    """

    code: str
    name: str
    kind: Kind
    synonyms: tuple[str, ...] = ()
    char_1: Mapping[str, str] = field(default_factory=dict)
    char_2: Mapping[str, str] = field(default_factory=dict)
    quantity_1: tuple[Quantity, ...] = ()
    quantity_2: tuple[Quantity, ...] = ()
    char_2_after: str = ""

    def quantity(self, char_1: str | None) -> Quantity | None:
        """What `quantity_1` measures, or None if nothing, or if that depends on `char_1`."""
        fitting = (q for q in self.quantity_1 if not q.char_1 or char_1 in set(q.char_1))
        return next(fitting, None)


def _lettered(*meanings: str, other: bool = False) -> dict[str, str]:
    return dict(zip("ABCDEFGHIJKLMN", meanings, strict=False)) | ({"Z": "other"} if other else {})


_COURSE = ("lengthwise", "around the pipe", "complex", "spiral")
_WATER = ("clear", "no longer used", "turbid", "coloured", "turbid and coloured")
_SECTION = (Quantity("share of the cross-section", "%"),)
_NODES = _lettered(
    *("manhole", "inspection chamber", "rodding eye", "lamphole", "outfall"),
    "junction without a chamber",
    other=True,
) | {"X": "a kind that the client defines"}
_PIPE_END = {"P": "end of the pipe (Germany)"}

CODE_LIST = (
    Code(
        "BAA",
        "deformation",
        "defect",
        ("buckling", "ovality", "squashed"),
        _lettered("vertical", "horizontal"),
        quantity_1=(Quantity("change of size", "%"),),
    ),
    Code(
        "BAB",
        "crack",
        "defect",
        ("fissure", "fracture", "hairline"),
        _lettered("hairline", "closed", "open fracture"),
        _lettered(*_COURSE, "star-shaped"),
        (Quantity("width", "mm"),),
    ),
    Code(
        "BAC",
        "break or collapse",
        "defect",
        ("rupture", "break", "broken", "hole", "collapse"),
        _lettered("pieces shifted", "pieces missing", "collapse"),
        quantity_1=(Quantity("length", "mm"),),
    ),
    Code(
        "BAD",
        "defective brickwork",
        "defect",
        ("masonry", "missing brick", "displaced brick"),
        _lettered("displaced", "missing", "dropped invert", "collapse"),
        _lettered("another course is visible", "nothing is visible"),
        (Quantity("drop", "mm", "C"),),
        char_2_after="B",
    ),
    Code("BAE", "missing mortar", "defect", ("pointing",), quantity_1=(Quantity("depth", "mm"),)),
    Code(
        "BAF",
        "surface damage",
        "defect",
        ("corrosion", "spalling", "wear", "erosion", "exposed aggregate"),
        _lettered(
            *("roughened", "spalling", "aggregate visible", "aggregate projecting"),
            *("aggregate missing", "steel visible", "steel projecting", "steel corroded"),
            *("wall missing", "corrosion products", "blisters"),
            other=True,
        ),
        _lettered(
            *("mechanical", "chemical", "chemical, upper part", "chemical, lower part"),
            "cause unclear",
            other=True,
        ),
    ),
    Code(
        "BAG",
        "intruding connection",
        "defect",
        ("protruding lateral", "intruding tap"),
        quantity_1=(Quantity("share of the diameter", "%"),),
    ),
    Code(
        "BAH",
        "defective connection",
        "defect",
        ("defective lateral", "defective tap"),
        _lettered("wrongly placed", "set back", "partly joined", "damaged", "blocked", other=True),
    ),
    Code(
        "BAI",
        "intruding seal",
        "defect",
        ("gasket", "sealing ring", "intruding sealing material"),
        _lettered("sealing ring", other=True),
        _lettered(
            "displaced, not intruding", "hanging, upper half", "hanging, lower half", "broken"
        ),
        (Quantity("share of the cross-section", "%", "Z"),),
        char_2_after="A",
    ),
    Code(
        "BAJ",
        "displaced joint",
        "defect",
        ("open joint", "joint offset", "misalignment", "separated joint"),
        _lettered("pulled apart", "offset", "angled"),
        quantity_1=(Quantity("displacement", "mm", "AB"), Quantity("angle", "degrees", "C")),
    ),
    Code(
        "BAK",
        "lining defect",
        "defect",
        ("liner", "wrinkle", "blister"),
        _lettered(
            *("detached", "discoloured", "bad end", "wrinkles", "inward blisters"),
            *("outward bulge", "skin peeling", "seam cover peeling", "crack", "hole", "bad joint"),
            *("soft", "resin missing", "unsealed end"),
            other=True,
        ),
        _lettered(*_COURSE),
        (Quantity("share of the cross-section", "%", "ADEZ"), Quantity("size", "mm", "FIJ")),
    ),
    Code(
        "BAL",
        "defective repair",
        "defect",
        ("failed patch",),
        _lettered(
            *("wall partly missing", "bad patch", "peeling", "gap at the contact face"),
            *("excess material", "hole", "crack"),
            other=True,
        ),
        _lettered(*_COURSE),
        (Quantity("size", "mm", "ABDFG"), Quantity("share of the cross-section", "%", "CE")),
    ),
    Code("BAM", "weld failure", "defect", (), _lettered("lengthwise", "around the pipe", "spiral")),
    Code("BAN", "porous pipe", "defect"),
    Code("BAO", "soil visible", "defect"),
    Code("BAP", "void visible", "defect", ("cavity",)),
    Code(
        "BBA",
        "roots",
        "defect",
        ("tree roots",),
        _lettered("tap root", "fine single roots", "root mass"),
        quantity_1=_SECTION,
    ),
    Code(
        "BBB",
        "attached deposit",
        "defect",
        ("grease", "fat", "encrustation", "scale", "fouling"),
        _lettered("encrustation", "grease", "fouling", other=True),
        quantity_1=_SECTION,
    ),
    Code(
        "BBC",
        "settled deposit",
        "defect",
        ("deposit", "silt", "sediment", "debris", "gravel"),
        _lettered("fine", "coarse", "hard", other=True),
        quantity_1=(Quantity("share of the pipe's height", "%"),),
    ),
    Code(
        "BBD",
        "soil entering",
        "defect",
        ("ingress of soil",),
        _lettered("sand", "peat", "fine", "coarse", other=True),
        quantity_1=_SECTION,
    ),
    Code(
        "BBE",
        "obstacle",
        "defect",
        ("obstruction", "blockage", "plastic", "cable", "cross bore"),
        _lettered(
            *("brick in the invert", "piece of pipe in the invert", "other thing in the invert"),
            *("through the wall", "wedged in a joint", "from a connection"),
            *("crossing pipe or cable", "built in"),
            other=True,
        ),
        quantity_1=_SECTION,
    ),
    Code(
        "BBF",
        "infiltration",
        "defect",
        ("leak", "seepage", "groundwater"),
        _lettered("sweating", "dripping", "flowing", "gushing"),
    ),
    Code("BBG", "exfiltration", "defect", ("leak outwards",)),
    Code(
        "BBH",
        "vermin",
        "defect",
        ("rat", "cockroach"),
        _lettered("rat", "cockroach", other=True),
        _lettered("in the pipe", "in a connection", "in an open joint", other=True),
        (Quantity("number", ""),),
    ),
    Code(
        "BCA",
        "connection",
        "feature",
        ("lateral", "tap", "junction"),
        _lettered(
            *("factory junction", "drilled saddle", "chiselled saddle", "drilled, plain"),
            *("chiselled, plain", "not a junction", "unknown"),
            other=True,
        ),
        _lettered("open", "closed"),
        (Quantity("height", "mm"),),
        (Quantity("width", "mm"),),
    ),
    Code(
        "BCB",
        "point repair",
        "feature",
        ("patch",),
        _lettered(
            *("pipe replaced", "local liner", "mortar injected", "other sealant injected"),
            *("hole patched", "connection lined", "other repair of a connection"),
            other=True,
        ),
    ),
    Code(
        "BCC",
        "bend",
        "feature",
        ("curve",),
        _lettered("left", "right"),
        _lettered("up", "down"),
        (Quantity("angle", "degrees"),),
    ),
    Code(
        START_NODE, "start node", "feature", ("start manhole",), _NODES, _PIPE_END, char_2_after="X"
    ),
    Code(
        FINISH_NODE,
        "finish node",
        "feature",
        ("manhole", "end manhole"),
        _NODES,
        _PIPE_END,
        char_2_after="X",
    ),
    Code("BDA", "general photograph", "remark", ("photo",)),
    Code(REMARK, "general remark", "remark", ("remark", "comment")),
    Code(
        ABANDONED,
        "inspection abandoned",
        "remark",
        ("stopped",),
        _lettered("obstacle", "high water", "equipment failed", other=True),
        _lettered(
            *("goal reached", "on the client's order", "an earlier run completes the pipe"),
            *("no earlier run completes the pipe", "unknown whether the pipe is complete"),
            other=True,
        ),
    ),
    Code(
        "BDD",
        "water level",
        "remark",
        ("sag", "standing water"),
        _lettered(*_WATER),
        quantity_1=(Quantity("share of the pipe's height", "%"),),
    ),
    Code(
        "BDE",
        "flow from a connection",
        "remark",
        ("misconnection", "active tap"),
        _lettered(*_WATER) | {"YY": "not visible"},
        _lettered("foul into storm", "storm into foul", "no misconnection seen"),
        (Quantity("share of the connection's height", "%"),),
    ),
    Code(
        "BDF",
        "atmosphere",
        "remark",
        ("gas",),
        _lettered("low oxygen", "hydrogen sulphide", "methane", other=True),
        quantity_1=(Quantity("concentration", "%"),),
        quantity_2=(Quantity("concentration", "ppm"),),
    ),
    Code(
        NO_VISION,
        "no vision",
        "remark",
        ("camera under water", "steam"),
        _lettered("camera under water", "silt", "steam", other=True),
    ),
)
