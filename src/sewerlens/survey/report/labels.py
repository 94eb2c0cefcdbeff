"""The labels that a reviewer may choose: the models', the user's, and the standard's whole list."""

from dataclasses import dataclass, replace

from sewerlens.core.catalogue import CATALOGUE, look_up, meaning_of
from sewerlens.core.drawing import colour_of
from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.codes import CODES, code_named, implied_char_1, label_of
from sewerlens.survey.records import Survey, codes_of, kind_of_label


@dataclass(frozen=True)
class Choice:
    """An entry in the reviewer's list.

    Attributes:
        names: What may be typed for it, its title first.
        standard: The EN 13508-2 code whose details it takes, whatever the user's own `code` is.
        implied: The first characterisation that the label stands for.
        sets_code: Whether `code` is part of the choice, and not just the label's usual one.
    """

    label: str
    title: str
    names: tuple[str, ...]
    kind: str
    colour: str
    code: str | None
    pacp: str | None
    standard: str | None
    implied: str | None
    sets_code: bool = False


def label_choices(survey: Survey) -> list[Choice]:
    """Each meaning once, under the name that the models use for it, so that it stays one class."""
    catalogued = (known.label for known in CATALOGUE if known.code)
    labels: dict[str, str] = {}
    for label in (*survey.looked_for, *catalogued, *map(label_of, CODES.values()), *survey.codes):
        labels.setdefault(meaning_of(label), label)
    used = (observation.label for observation in survey.observations)
    choices = [_choice(label, survey) for label in dict.fromkeys((*labels.values(), *used))]
    # A manhole is one class to a model, but the standard has a code for each end of the pipe.
    manhole = _choice(labels["manhole"], survey)
    for node in (CODES[START_NODE], CODES[FINISH_NODE]):
        names = (node.name, *(name for name in node.synonyms if not look_up(name)))
        coded = replace(manhole, code=node.code, standard=node.code, sets_code=True)
        choices.append(replace(coded, title=node.name, names=names))
    return choices


def _choice(label: str, survey: Survey) -> Choice:
    known, codes = look_up(label), codes_of(label, survey.models, survey.codes)
    standard = CODES.get(codes["code"] or "") or code_named(label)
    names = [label.replace("_", " "), *((known.label, *known.aliases) if known else ())]
    is_codes_own = standard and meaning_of(label_of(standard)) == meaning_of(label)
    if standard and is_codes_own and standard.code not in (START_NODE, FINISH_NODE):
        names += [name for name in (standard.name, *standard.synonyms) if not look_up(name)]
    return Choice(
        label=label,
        title=names[0],
        names=tuple(names),
        kind=kind_of_label(label, survey.models),
        colour=colour_of(label),
        code=codes["code"],
        pacp=codes["pacp"],
        standard=standard.code if standard else None,
        implied=implied_char_1(label, codes["code"]),
    )
