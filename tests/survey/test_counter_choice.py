import numpy as np
import pytest

from sewerlens.survey.distance import choice
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.text import Figure

METRES = np.array([0, 0.3, 0.6, 0.9, 0.9, 0.9, 0.9, 0.9, 1.1, 1.5, 1.8, 2.0, 2.3, 2.7])
PROGRESS = PictureProgress(enumerate(np.diff(METRES, prepend=0) / 0.15))
TILT = np.sin(np.arange(len(METRES)) * 1.3)
TIMER = np.arange(len(METRES), dtype=float)


def series(values, unit=None):
    return {time: Figure(round(value, 1), 1, unit, False) for time, value in enumerate(values)}


@pytest.mark.parametrize(
    ("counter", "rival"),
    [
        (series(METRES), series(TILT, "m")),
        (series(METRES), series(TIMER)),
        (series(METRES), series(45 - METRES, "m")),
        (series(45 - METRES, "m"), series(TILT)),
        (series(METRES), series(45 + 0 * METRES, "m")),
        (
            series(METRES),
            {time: at._replace(named=True) for time, at in series(METRES + 5).items()},
        ),
    ],
    ids=["a depth", "a timer", "what remains", "counting down", "the length", "a named number"],
)
def test_the_counter_is_the_number_that_moves_with_the_picture(counter, rival):
    for numbers in ([counter, rival], [rival, counter]):
        assert choice.choose_counter(numbers, PROGRESS) == (counter, None)


@pytest.mark.parametrize(
    ("numbers", "doubt"),
    [
        ([series(TILT)], choice.NOT_MOVING_WITH_PICTURE),
        ([series(TIMER)], choice.NOT_MOVING_WITH_PICTURE),
        ([series(100 * METRES, "m")], choice.NOT_MOVING_WITH_PICTURE),
        ([series(METRES, "m"), series(METRES + 80, "m")], choice.AMBIGUOUS),
        ([series(0 * METRES, "m")], choice.NOT_FOUND),
    ],
)
def test_a_doubt_gives_no_distance(numbers, doubt):
    assert choice.choose_counter(numbers, PROGRESS) == ({}, doubt)


def test_one_counter_in_two_units_is_no_doubt():
    numbers = [series(METRES + 30, "m"), series((METRES + 30) / 0.3048, "ft")]
    assert choice.choose_counter(numbers, PROGRESS).readings in numbers
