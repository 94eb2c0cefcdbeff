import math

import numpy as np
import pytest

from sewerlens.rendering.pipe import Defect, Pipe


@pytest.mark.parametrize("label", ["roots", "rupture", "obstacle"])
@pytest.mark.parametrize("clock", [2, 6, 9, 11])
def test_the_truth_is_where_the_defect_is_drawn(label, clock):
    defect = Defect(label, 0.4, clock)
    pixels, truth = Pipe([defect], (320, 240)).view(0)
    x1, y1, x2, y2 = truth[defect]
    changed = np.abs(pixels.astype(int) - Pipe([], (320, 240)).view(0).pixels).max(axis=2) > 25
    assert changed[y1:y2, x1:x2].sum() > 0.95 * changed.sum() > 0
    hour = math.atan2((x1 + x2) / 2 - 160, 120 - (y1 + y2) / 2) * 6 / math.pi % 12
    assert hour == pytest.approx(clock, abs=0.7)


def test_a_defect_is_labelled_only_while_it_is_near_and_ahead():
    pipe = Pipe([Defect("obstacle", 2)], (160, 120))
    assert [bool(pipe.view(distance).truth) for distance in (0, 1.6, 2.1)] == [False, True, False]
