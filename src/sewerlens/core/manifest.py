"""What a bundle says about itself. Triton hands the same text to every client."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from sewerlens.core.catalogue import ClassKind, look_up
from sewerlens.core.contract import Resize

BUNDLE_FORMAT_VERSION = 3

# A bundle is packed as int8 or fp32; only TensorRT serves fp16.
Precision = Literal["int8", "fp16", "fp32"]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Record(BaseModel):
    """A frozen record, in which a misspelt field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Architecture(Record):
    """Enough to build the network again: a name such as `yolox-s`, and a timm backbone if any.

    A pruned ResNet keeps one in `thinning` of the channels inside each of its blocks.
    """

    name: str
    backbone: str | None = None
    thinning: int = Field(default=1, ge=1, le=8)


class ModelClass(Record):
    """A class's name, its EN 13508-2 main code or nothing, and its kind."""

    label: str = Field(min_length=1)
    code: str = ""
    kind: ClassKind = "defect"

    @classmethod
    def named(cls, label: str) -> "ModelClass":
        """With the catalogue's code and kind."""
        known = look_up(label)
        return cls(label=label, code=known.code, kind=known.kind) if known else cls(label=label)


class ClassAccuracy(Record):
    """COCO average precision of one class, over its `boxes` labelled boxes."""

    boxes: int
    ap50: Fraction
    ap50_95: Fraction


class Accuracy(Record):
    """COCO figures over `frames` frames. The means cover the defects that have labelled boxes."""

    frames: int
    map50: Fraction
    map50_95: Fraction
    classes: dict[str, ClassAccuracy]


class Provenance(Record):
    """Whom the weights are owed to, and on what terms they may be used."""

    licence: str = "unspecified"
    credits: tuple[str, ...] = ()

    def inherit(self, parent: "Provenance") -> "Provenance":
        """These terms for a model fine-tuned from `parent`, whose own still apply."""
        licences = [*parent.licence.split(" AND "), *self.licence.split(" AND ")]
        stated = dict.fromkeys(name for name in licences if name != "unspecified")
        credits = tuple(dict.fromkeys(parent.credits + self.credits))
        return Provenance(licence=" AND ".join(stated) or "unspecified", credits=credits)


class Manifest(Record):
    """The contents of `manifest.json`; docs/formats.md describes each field."""

    format_version: int = BUNDLE_FORMAT_VERSION
    model_id: str = ""
    family: str
    architecture: Architecture
    classes: tuple[ModelClass, ...] = Field(min_length=1)
    canvas: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]]
    resize: Resize
    candidates: int = Field(gt=0)
    min_score: Fraction
    iou_threshold: Fraction
    precision: Precision
    accuracy: dict[Precision, Accuracy]
    provenance: Provenance
    files: dict[str, str] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        """Class names, in the order of the class ids."""
        return tuple(known.label for known in self.classes)

    @property
    def reported_classes(self) -> tuple[ModelClass, ...]:
        """The classes that a detection can have."""
        return tuple(known for known in self.classes if known.kind != "ordinary")
