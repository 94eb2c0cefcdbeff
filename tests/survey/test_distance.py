import cv2
import numpy as np
import pytest

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import decode
from sewerlens.survey.distance import counter
from sewerlens.survey.distance.choice import choose_counter
from sewerlens.survey.distance.locate import read_still
from sewerlens.survey.distance.misreads import checked_odometer
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.search import NumberSearch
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
        ("1 234.5 m", [(1234.5, "m")]),
        ("Dist 1,234.5 ft", [(1234.5, "ft")]),
        ("LC1: 1.234,50m", [(1234.5, "m")]),
        ("MH 1 234.5 m", [(234.5, "m")]),
        ("228 123.4 m", [(123.4, "m")]),
        ("STA 1+23.4", [(123.4, None)]),
        ("Sta.12+05 ft", [(1205, "ft")]),
        ("0+012.30 m", [(12.3, "m")]),
        ("LC1+12.30m", [(12.3, "m")]),
        ("12.3m / 45.0m", [(12.3, "m")]),
        ("12,3/45,0 m", [(12.3, "m")]),
        ("41 of 150 ft", [(41, "ft")]),
        ("Pitch -1.5  Roll 2.0  Remaining 32.7 m", []),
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
        ([*[0.0] * 9, 2.0, 4.0, 6.0, 6.0, 6.0], []),
        ([35.1, 35.3, *[635.4] * 5, 35.4, 35.6, 35.8, 36.2, 36.4, 36.6], [2, 3, 4, 5, 6]),
        ([34.5, 34.7, 34.9, 35.1, 35.3, 35.4, *[635.4] * 5], [6, 7, 8, 9, 10]),
        ([*[635.4] * 4, 35.4, 35.3, 35.1, 34.9, 34.7], [0, 1, 2, 3]),
        ([*[7.0] * 15, *np.linspace(-1.2, 0, 12), 14.0, 14.0, 14.0], []),
        ([19.6, 19.8, 20.0, 20.0, 0.0, 0.0, 0.2], []),
    ],
)
def test_readings_are_checked_against_their_neighbours(values, dropped):
    kept = checked_odometer(list(enumerate(values)), "m").readings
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


def chosen(frames, region=None, radii=0.0):
    """The counter's value in each frame, one a second, in which it was read."""
    search = NumberSearch(region)
    for time, frame in enumerate(frames):
        search.add(time, frame, radii)
    search.finish()
    progress = PictureProgress((time, radii or None) for time in range(len(frames)))
    readings, _ = choose_counter(search.numbers, progress, is_pointed_out=bool(region))
    return [figure.value for figure in readings.values()]


@pytest.mark.parametrize("style", STYLES)
def test_the_counter_is_found_and_read(style):
    frames = [overlaid(*STYLES[style](value, index)) for index, value in enumerate(VALUES)]
    caption = overlaid(*[("12 TO 3", x, y) for _, x, y in STYLES[style](0, 0)])
    assert chosen([*frames, caption]) == VALUES


def test_a_counter_that_comes_late_and_moves_is_looked_for_again():
    frames = [SCENE] + [
        overlaid((f"{1230 + 30 * second} cm", *((30, 40) if second < 6 else (450, 450))))
        for second in range(12)
    ]
    assert chosen(frames, radii=2) == pytest.approx(12.3 + 0.3 * np.arange(12))


def test_a_faint_counter_does_not_stick():
    frames = [SCENE.copy() for _ in range(4)]
    for frame, text in zip(frames, ("13.6m", "13.8m", "13.9m", "13.3m"), strict=True):
        frame[420:, 500:] = 70
        cv2.putText(frame, text, (530, 455), 0, 0.6, (115,) * 3, 1, cv2.LINE_AA)
    assert chosen(frames) == [13.6, 13.8, 13.9, 13.3]


def test_a_number_that_never_changes_is_no_counter_unless_the_user_says_so():
    frames = [
        overlaid(("45.0 m", 30, 40), (f"10:41:0{index}", 400, 40), ("117", 30, 450))
        for index in range(3)
    ]
    assert chosen(frames) == []
    assert chosen(frames, (0, 380, 200, 480)) == [117] * 3


@pytest.fixture
def calls(monkeypatch):
    """One item for each time that OCR reads a line whose place is known."""
    made, real = [], counter.read_characters
    monkeypatch.setattr(counter, "read_characters", lambda crop: made.append(1) or real(crop))
    return made


def test_known_digits_are_read_without_ocr_but_a_new_sign_or_digit_is_not_missed(calls):
    rng = np.random.default_rng(0)
    values = [*(4 + 0.13 * np.arange(60)), *(3.21 - 0.13 * np.arange(32)), 88.88, 88.83]
    line = counter.NumberLine((10, 18, 170, 48))
    for time, value in enumerate(values):
        # Aligned on the right, so that what comes in front moves nothing.
        text = f"{value:.2f} m"
        width = cv2.getTextSize(text, cv2.FONT_HERSHEY_DUPLEX, 0.7, 1)[0][0]
        frame = overlaid((text, 150 - width, 40))[:60, :180]
        noisy = cv2.add(frame, rng.integers(12, size=frame.shape, dtype=np.uint8))
        line.read(time, decode(encode_pixels(noisy, 80)).pixels)
    [series] = line.numbers()
    assert [figure.value for figure in series.values()] == pytest.approx(values)
    assert len(calls) < len(values) / 2


def test_a_digit_that_ocr_is_unsure_of_counts_only_if_its_shape_agrees(monkeypatch):
    line, real = counter.NumberLine((10, 18, 170, 48)), counter.read_characters
    monkeypatch.setattr(counter, "_MOST_UNCHECKED", 0)
    for time in range(20):
        line.read(time, overlaid((f"{50 + time / 10:.1f} m", 30, 40)))

    def with_unsure_tenths(crop):
        whole = real(crop)
        return [*whole[:3], whole[3]._replace(text="0", confidence=0.6), *whole[4:]]

    monkeypatch.setattr(counter, "read_characters", with_unsure_tenths)
    for time, text in ((20, "52.7 m"), (21, "53.0 m")):
        line.read(time, overlaid((text, 30, 40)))
    [series] = line.numbers()
    assert (20 in series, series[21].value) == (False, 53)


def test_an_unchanged_counter_is_not_read_again(calls):
    frames = [overlaid((f"{value} m", 30, 40)) for value in (1.8, 1.8, 1.8, 1.9)]
    noise = np.random.default_rng(0).integers(6, size=(4, *SCENE.shape), dtype=np.uint8)
    noisy = [cv2.add(*pair) for pair in zip(frames, noise, strict=True)]
    assert chosen(noisy[::3]) == [1.8, 1.9]
    for_two = len(calls)
    assert chosen(noisy) == [1.8] * 3 + [1.9]
    assert len(calls) == 2 * for_two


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
