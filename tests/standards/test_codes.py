import pytest

from sewerlens.core.catalogue import CATALOGUE
from sewerlens.standards.codes import CODES, describe, unlisted
from sewerlens.standards.fields import Coding
from sewerlens.standards.pacp_codes import meaning_of_pacp


def test_every_label_has_a_listed_code():
    assert {entry.code for entry in CATALOGUE if entry.code} <= set(CODES)


def test_a_pacp_code_is_known_by_its_first_letters_but_not_by_one():
    known = {code: meaning_of_pacp(code) for code in ("RFJ", "JOM", "MMC", "MXQ", "SOIL")}
    assert [meaning and meaning.code for meaning in known.values()] == [
        "BBA",
        "BAJ",
        "BDB",
        None,
        None,
    ]


def test_a_quantity_takes_its_unit_from_the_characterisation():
    assert describe(Coding(code="BAJ", char_1="C", quantity_1=5)).endswith("angled, 5 degrees")
    assert describe(Coding(code="BAJ", char_1="B", quantity_1=5)).endswith("offset, 5 mm")
    assert CODES["BAJ"].quantity(None) is None


@pytest.mark.parametrize(
    ("coding", "fault"),
    [
        (("BAB", "B", "E"), None),
        (("BAB", None, None), None),
        (("BAB", "Y", "A"), "BAB Y"),
        (("BAI", "Z", "A"), "BAI Z A"),
        (("BXA", "A", None), "BXA"),
    ],
)
def test_what_the_standard_does_not_list_is_named(coding, fault):
    assert unlisted(*coding) == fault
