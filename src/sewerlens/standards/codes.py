"""Looks EN 13508-2's codes up by their letters, names and labels, and puts a coding into words."""

from sewerlens.core.catalogue import CATALOGUE, look_up, meaning_of
from sewerlens.standards.code_list import CODE_LIST, FINISH_NODE, START_NODE, Code
from sewerlens.standards.fields import Coding

CODES = {code.code: code for code in CODE_LIST}

_BY_SYNONYM = {meaning_of(name): code for code in CODE_LIST for name in code.synonyms}
# Labels that say more than their main code does.
_IMPLIED = {
    ("open_joint", "BAJ"): "A",
    ("displaced_joint", "BAJ"): "B",
    ("grease", "BBB"): "B",
    ("hole", "BAC"): "B",
}


def code_described(words: str) -> Code | None:
    """The code that an operator means by a name or a synonym."""
    return code_named(words) or _BY_SYNONYM.get(meaning_of(words))


def implied_char_1(label: str | None, code: str | None) -> str | None:
    """The first characterisation that a label stands for, if any."""
    return _IMPLIED.get((meaning_of(label), code or "")) if label else None


def label_of(code: Code) -> str:
    """The label that a reviewer gives to what has this code: the catalogue's, if it has one."""
    main = FINISH_NODE if code.code == START_NODE else code.code
    known = (known.label for known in CATALOGUE if known.code == main)
    named = look_up(code.name)
    return named.label if named else next(known, code.name.replace(" ", "_"))


def label_for(code: str | None, char_1: str | None) -> str | None:
    """The narrowest label for a coding; None if its code is not listed."""
    implied = (
        label for (label, own), letter in _IMPLIED.items() if (own, letter) == (code, char_1)
    )
    return next(implied, label_of(CODES[code])) if code in CODES else None


_BY_MEANING = {meaning_of(code.name): code for code in CODE_LIST}


def code_named(label: str) -> Code | None:
    """The code of a label that is in the catalogue, or is the name of a code."""
    known = look_up(label)
    return CODES.get(known.code) if known else _BY_MEANING.get(meaning_of(label))


def describe(coding: Coding) -> str:
    """Such as `crack: open fracture, lengthwise, 3 mm`. What is not listed is given as coded."""
    code = CODES.get(coding.code or "")
    if code is None:
        return " ".join(filter(None, (coding.code or coding.pacp, coding.char_1, coding.char_2)))
    letters = ((code.char_1, coding.char_1), (code.char_2, coding.char_2))
    details = [meanings.get(letter, letter) for meanings, letter in letters if letter]
    if coding.quantity_1 is not None:
        quantity = code.quantity(coding.char_1)
        details.append(f"{coding.quantity_1:g} {quantity.unit if quantity else ''}".rstrip())
    return f"{code.name}: {', '.join(details)}" if details else code.name


def unlisted(code: str, char_1: str | None, char_2: str | None) -> str | None:
    """The part of a coding that the standard does not list, such as `BAB Y`; or None."""
    known = CODES.get(code)
    if known is None:
        return code
    if char_1 and char_1 not in known.char_1:
        return f"{code} {char_1}"
    may_follow = not known.char_2_after or char_1 in set(known.char_2_after)
    if char_2 and not (may_follow and char_2 in known.char_2):
        return f"{code} {char_1 or '-'} {char_2}"
    return None
