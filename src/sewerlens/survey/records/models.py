"""The models that fed a report, and the codes that their labels get."""

from typing import Literal, Self

from pydantic import Field

from sewerlens.core.catalogue import ClassKind, kind_of, look_up, meaning_of
from sewerlens.core.manifest import Manifest, Record
from sewerlens.standards.codes import code_named


class ModelUsed(Record):
    """A model that fed the report. `classes` maps each label to its code, `kinds` to its kind."""

    name: str
    model_id: str
    precision: str
    classes: dict[str, str]
    kinds: dict[str, ClassKind] = Field(default_factory=dict)
    min_score: float
    licence: str

    @classmethod
    def of(cls, name: str, manifest: Manifest) -> Self:
        """The model that is served under `name`, at its own threshold."""
        return cls(
            name=name,
            model_id=manifest.model_id,
            precision=manifest.precision,
            classes={known.label: known.code for known in manifest.reported_classes},
            kinds={known.label: known.kind for known in manifest.reported_classes},
            min_score=manifest.min_score,
            licence=manifest.provenance.licence,
        )

    def at(self, min_score: float | None) -> Self:
        """The same model with the user's threshold, if there is one."""
        return self if min_score is None else self.model_copy(update={"min_score": min_score})


class Codes(Record):
    """A row of a user's code table."""

    code: str | None = None
    pacp: str | None = None


CodeTable = dict[str, Codes]


def labels_of(models: tuple[ModelUsed, ...]) -> list[str]:
    """The models' classes in order, each once."""
    return list(dict.fromkeys(label for model in models for label in model.classes))


def listed_codes(label: str, table: CodeTable) -> Codes:
    """What the table says of a label, by any of its names."""
    rows = (codes for name, codes in table.items() if meaning_of(name) == meaning_of(label))
    return next(rows, Codes())


def codes_of(label: str, models: tuple[ModelUsed, ...], table: CodeTable) -> dict[str, str | None]:
    """A label's `code` and `pacp`: the user's first, then the model's, then the standard's."""
    listed, known, standard = listed_codes(label, table), look_up(label), code_named(label)
    own = next((model.classes[label] for model in models if model.classes.get(label)), None)
    return {
        "code": listed.code or own or (standard.code if standard else None),
        "pacp": listed.pacp or (known.pacp if known else None),
    }


def kind_of_label(
    label: str, models: tuple[ModelUsed, ...]
) -> Literal["defect", "feature", "unusual"]:
    """The kind of an observation that a reviewer gives this label. Remarks are features."""
    if label == "unusual":
        return "unusual"
    standard = code_named(label)
    usual = standard.kind if standard else kind_of(label)
    kind = next((model.kinds[label] for model in models if label in model.kinds), usual)
    return "defect" if kind == "defect" else "feature"
