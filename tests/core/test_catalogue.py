import numpy as np
import pytest

from sewerlens import Detections
from sewerlens.core.catalogue import look_up, match_classes


@pytest.mark.parametrize(
    ("name", "code"),
    [("Tree_Roots", "BBA"), ("root", "BBA"), ("Joint offset", "BAJ"), ("AF", "BBC")],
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


def test_detections_must_line_up():
    with pytest.raises(ValueError, match="labels has 0 rows"):
        Detections(np.zeros((1, 4)), np.zeros(1), np.zeros(1), (), ("",), (1, 1))
