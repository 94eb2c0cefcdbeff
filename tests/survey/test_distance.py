import cv2
import numpy as np
import pytest

from sewerlens.survey.distance import counter
from sewerlens.survey.distance.counter import CounterReader
from sewerlens.survey.distance.locate import locate_counter, read_still
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.distance.sources import measure_distances
from sewerlens.survey.distance.text import find_figures
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.stored import Sampling, Scan
from support.pictures import view


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12.3 m", [(12.3, "m")]),
        ("+012,30M", [(12.3, "m")]),
        ("- 0.5 FT.", [(-0.5, "ft")]),
        ("-0000.8", [(-0.8, None)]),
        ("159 ft.", [(159, "ft")]),
        ("OO12.O m", [(12, "m")]),
        ("12' 6\"", [(12.5, "ft")]),
        ("LC1:12.50m", [(12.5, "m")]),
        ("Distance:-3.2 ft.", [(-3.2, "ft")]),
        ("MH12 - 4.5 m", [(4.5, "m")]),
        ("12.05.2021 10:49:43 7,25 m", [(7.25, "m")]),
        ("10/12/2020 10:49 AM", []),
        ("USMH: MH005911", []),
        ("228", []),
        ("12 TO 1", []),
        ("3.7% 27 FPM", []),
        ("0.15 m/s", []),
        ("P: 0.00PSI", []),
        ("DN 300 mm", []),
        ("Length: 45.0 m", []),
        ("-1.5°", []),
    ],
)
def test_distances_are_told_from_other_text(text, expected):
    assert [(one.value, one.unit) for one in find_figures(text) if one.evidence] == expected


@pytest.mark.parametrize(
    ("values", "dropped"),
    [
        ([1.0, 1.2, 7.4, 1.6, 1.8], [2]),
        ([1.0, 1.2, 1.9, 1.6, 1.8], [2]),
        ([81.0, 1.2, 1.4, 1.6, 1.8, 82.0], [0, 5]),
        ([-1.2, -1.2, -1.2, -1.2, 1.2, 1.2, 1.2, -1.2, -1.3], [4, 5, 6]),
        ([14.0, 14.0, 14.0, 0.0, 0.0, 0.1, 0.3], []),
        ([1.0, 1.2, 1.4, 1.4, 1.2, 1.0], []),
        ([0.0, 2.0, 4.0, 6.0, 8.0], []),
    ],
)
def test_readings_are_checked_against_their_neighbours(values, dropped):
    kept = Odometer.checked(list(enumerate(values)), "m").readings
    assert [time for time in range(len(values)) if time not in kept] == dropped


def test_nothing_is_guessed_across_a_reset_or_a_long_gap():
    odometer = Odometer([(0, 14.0), (1, 14.2), (2, 0.0), (3, 0.2), (60, 9.0)], "m")
    assert [odometer.distance_at(time) for time in (-1, 0.5, 1.5, 30, 61)] == [
        None,
        14.1,
        *[None] * 3,
    ]
    assert odometer.travel_at(3) - odometer.travel_at(0) == pytest.approx(0.4)
    assert odometer.jumps == [2]


SCENE = view(None).pixels


def overlaid(*lines, font=cv2.FONT_HERSHEY_DUPLEX, colour=(255, 255, 255)):
    pixels = SCENE.copy()
    for text, x, y in lines:
        cv2.putText(pixels, text, (x, y), font, 0.7, (0, 0, 0), 4, cv2.LINE_AA)
        cv2.putText(pixels, text, (x, y), font, 0.7, colour, 1, cv2.LINE_AA)
    return pixels


VALUES = [4.2, 18.75, 0.3, 107.5, -0.6]
STYLES = {
    "comma, beside a date and a clock": lambda v, i: [
        (f"14.03.2021  09:4{i}:1{i}", 20, 450),
        (f"{v:.2f} m".replace(".", ","), 330, 450),
    ],
    "feet, under a fixed length": lambda v, i: [("45.0 ft", 480, 40), (f"{v:.2f} FT", 480, 75)],
    "no unit, among manholes and a tilt": lambda v, i: [
        ("1042", 30, 390),
        ("1043", 30, 420),
        (f"{v:07.2f}", 30, 450),
        (f"{i * 0.3:.1f}%", 520, 450),
    ],
    "in one line with other text": lambda v, i: [(f"DN300  LC1: {v:+.2f}m  0.1{i} m/s", 90, 40)],
}


@pytest.mark.parametrize("style", STYLES)
def test_the_counter_is_found_and_read(style):
    frames = [overlaid(*STYLES[style](value, index)) for index, value in enumerate(VALUES)]
    read = CounterReader(locate_counter(frames))
    assert [read(frame).value for frame in frames] == VALUES
    assert read(overlaid(*[("12 TO 3", x, y) for _, x, y in STYLES[style](0, 0)])) is None


def test_a_number_that_never_changes_is_no_counter_unless_the_user_says_so():
    frames = [
        overlaid(("45.0 m", 30, 40), (f"10:41:0{index}", 400, 40), ("117", 30, 450))
        for index in range(3)
    ]
    assert locate_counter(frames) is None
    assert CounterReader(locate_counter(frames, (0, 380, 200, 480)))(frames[0]).value == 117


def test_an_unchanged_counter_is_not_read_again(monkeypatch):
    frames = [overlaid((f"{value} m", 30, 40)) for value in (1.8, 1.8, 1.8, 1.9)]
    read, calls, real = CounterReader(locate_counter(frames)), [], counter.read_line
    monkeypatch.setattr(counter, "read_line", lambda crop: calls.append(1) or real(crop))
    noise = np.random.default_rng(0).integers(6, size=(4, *SCENE.shape), dtype=np.uint8)
    assert [read(cv2.add(*pair)).value for pair in zip(frames, noise, strict=True)] == [1.8] * 3 + [
        1.9
    ]
    assert len(calls) == 2


def test_a_still_needs_a_unit_a_label_or_a_line_to_itself():
    assert read_still(overlaid(("L -6.38", 30, 40))) is None
    assert read_still(overlaid(("19-3316.0 to 19-3317.0", 30, 40), ("84.2", 30, 90))).value == 84.2


def test_stills_in_mixed_units_are_converted_and_a_bare_number_is_not_guessed():
    texts = enumerate(("1.5 m", "2.5 m", "100.0 ft", "186.6"))
    frames = [
        ScannedFrame(position, (640, 480), counter=read_still(overlaid((text, 30, 40))))
        for position, text in texts
    ]
    scan = Scan(models=(), sampling=Sampling(fps=2), frames=frames)
    assert measure_distances(scan, None, None).rows == {0: 1.5, 1: 2.5, 2: 30.48, 3: None}


def test_a_still_with_two_rival_distances_has_none():
    assert read_still(overlaid(("12.5 m", 30, 40))).value == 12.5
    assert read_still(overlaid(("12.5 m", 30, 40), ("45.0 m", 30, 440))) is None
