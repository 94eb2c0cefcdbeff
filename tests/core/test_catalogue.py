import numpy as np
import pytest

from sewerlens import Detections
from sewerlens.core.catalogue import kind_of, look_up, match_classes, meaning_of


@pytest.mark.parametrize(
    ("name", "code"),
    [("Tree_Roots", "BBA"), ("root", "BBA"), ("Joint offset", "BAJ"), ("Taps", "BCA")],
)
def test_dataset_names_find_their_code(name, code):
    assert look_up(name).code == code


def test_classes_match_by_meaning_and_never_by_position():
    assert match_classes(
        ["Hole", "rat", "Buckling", "eel"], ["deformation", "rupture", "Rats"]
    ) == {
        0: 1,
        1: 2,
        2: 0,
    }
    assert match_classes(["hole", "break"], ["break", "hole"]) == {0: 1, 1: 0}


@pytest.mark.parametrize("names", [("D", "DS"), ("f", "fs"), ("DAG", "DAGS"), ("break", "hole")])
def test_different_classes_are_kept_apart(names):
    assert meaning_of(names[0]) != meaning_of(names[1])
    assert match_classes(names, names[:1]) == {0: 0}


def test_an_abbreviation_is_not_read_as_another_schemes():
    assert [look_up(name) for name in ("FS", "DE", "RO", "AF")] == [None] * 4


def test_a_hole_is_pacps_h():
    assert (look_up("Holes").code, look_up("Holes").pacp) == ("BAC", "H")


def test_a_narrower_class_matches_only_under_the_same_code():
    assert match_classes(["crack", "grease"], ["rupture", "attached_deposit"]) == {1: 1}


def test_only_catalogued_classes_are_not_defects():
    kinds = [kind_of(name) for name in ("Laterals", "manhole", "joint", "open joint", "rat")]
    assert kinds == ["feature", "feature", "ordinary", "defect", "defect"]


def test_detections_must_line_up():
    with pytest.raises(ValueError, match="labels has 0 rows"):
        Detections(np.zeros((1, 4)), np.zeros(1), np.zeros(1), (), ("",), (1, 1))
