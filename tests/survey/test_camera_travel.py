"""Rendered trips through the real sampling and tracking, with true boxes for detections."""

from functools import cache
from unittest.mock import ANY

import cv2
import numpy as np
import pytest

from sewerlens.rendering.pipe import Defect, Pipe
from sewerlens.survey.distance.text import Figure
from sewerlens.survey.observations import TrackingSettings, find_observations
from sewerlens.survey.records import ModelUsed
from sewerlens.survey.scan import missed
from sewerlens.survey.scan.camera import find_centre
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.scan.pacing import take_samples
from sewerlens.survey.scan.stored import Sampling, Scan
from sewerlens.survey.scan.travel import PipeView
from sewerlens.video.picture import sketch, thumbnail
from sewerlens.video.reader import VideoReader
from support.surveys import hour_of, mismatches
from support.videos import write_video

SIZE = (320, 240)
DEFECTS = (
    Defect("roots", 1.1, 11),
    Defect("open_joint", 2.0),
    Defect("open_joint", 2.5),
    Defect("rupture", 2.9, 2),
    Defect("roots", 3.6, 11),
)
PIPE = Pipe(DEFECTS, SIZE)
MODEL = ModelUsed(name="", model_id="", precision="", classes={}, min_score=0.5, licence="")


@cache
def view_at(centimetres):
    return PIPE.view(centimetres / 100)


def rolled(view, degrees):
    turn = cv2.getRotationMatrix2D((160, 120), -degrees, 1)
    boxes = {}
    for defect, (x1, y1, x2, y2) in view.truth.items():
        centre, half = turn @ ((x1 + x2) / 2, (y1 + y2) / 2, 1), np.subtract((x2, y2), (x1, y1)) / 2
        boxes[defect] = (*np.maximum(centre - half, 0), *np.minimum(centre + half, SIZE))
    return cv2.warpAffine(view.pixels, turn, SIZE, borderMode=cv2.BORDER_REFLECT), boxes


def surveyed(tmp_path, route, rate, counter=lambda time, metres: metres, roll=lambda metres: 0):
    """`route` holds (seconds, metres), and `counter` gives what is shown."""
    times, places = zip(*route, strict=True)
    metres = np.interp(np.arange(round(times[-1] * rate)) / rate, times, places)
    views = [rolled(view_at(2 * round(50 * at)), roll(at)) for at in metres]
    pictures = [pixels for pixels, _ in views]
    path = write_video(tmp_path / "a.mp4", pictures, rate=rate, options={"preset": "superfast"})
    frames = []
    with VideoReader(path, in_groups=True) as video:
        for sample in take_samples(video, 2):
            time, index = sample.frame.time, round(sample.frame.time * rate)
            seen = [Detection(defect.label, 0.9, box) for defect, box in views[index][1].items()]
            centre = find_centre(thumbnail(sample.frame.pixels()), SIZE)
            frame = ScannedFrame(time, SIZE, seen, centre, advance=sample.advance, roll=sample.roll)
            if counter and sample.is_anchor:
                frame.counter = Figure(round(counter(time, metres[index]), 1), 1, "m", False)
            frames.append(frame)
    scan = Scan(models=(MODEL,), sampling=Sampling(fps=2), frames=frames, end_time=times[-1])
    return find_observations(scan, TrackingSettings(), "a.mp4", "0", {}).survey


@pytest.mark.parametrize(("speed", "rate"), [(0.1, 4), (0.3, 10), (1, 25), (2, 25)])
def test_the_same_defects_are_found_at_any_speed(tmp_path, speed, rate):
    survey = surveyed(tmp_path, [(0, 0), (4 / speed, 4), (4 / speed + 0.5, 4)], rate)
    assert mismatches(survey.observations, DEFECTS) == []
    assert (survey.coverage.not_inspected, survey.coverage.counter_jumps) == ((), ())
    assert survey.coverage.frames_sampled <= max(8 / speed + 2, 60)


def test_a_dash_between_pauses_is_followed(tmp_path):
    survey = surveyed(tmp_path, [(0, 0), (2, 0.4), (4, 0.4), (6, 4), (8, 4)], 25)
    assert mismatches(survey.observations, DEFECTS) == []
    assert (survey.coverage.not_inspected, survey.coverage.counter_jumps) == ((), ())


def test_footage_that_is_too_fast_for_its_frames_is_not_called_inspected(tmp_path):
    survey = surveyed(tmp_path, [(0, 0), (3, 0.6), (5, 3.2), (8, 3.8)], 2)
    [stretch] = survey.coverage.not_inspected
    assert (stretch.reason, stretch.start_distance, stretch.end_distance) == (
        missed.TOO_FAST,
        0.6,
        3.2,
    )


@pytest.mark.parametrize(("back", "reasons"), [(1, [missed.FROZEN]), (-1, [])])
def test_a_counter_that_runs_over_a_still_picture(tmp_path, back, reasons):
    """Forwards the picture has frozen, and backwards slack cable is being wound in."""

    def counter(time, metres):
        return metres + back * 0.3 * np.clip(time - 5, 0, 3)

    survey = surveyed(tmp_path, [(0, 0), (5, 1.5), (8, 1.5), (11, 2.4)], 4, counter)
    assert [stretch.reason for stretch in survey.coverage.not_inspected] == reasons


def test_a_counter_may_count_down(tmp_path):
    survey = surveyed(tmp_path, [(0, 0), (14, 4.2)], 4, lambda time, metres: 45 - metres)
    expected = [45 - defect.distance for defect in DEFECTS]
    assert [found.distance for found in survey.observations] == pytest.approx(expected, abs=0.2)


def test_a_counter_that_sticks_gives_no_distance_and_a_note(tmp_path):
    survey = surveyed(tmp_path, [(0, 0), (14, 4.2)], 4, lambda time, metres: min(metres, 1.5))
    distances = [found.distance for found in survey.observations]
    assert distances == [pytest.approx(1.1, abs=0.2), pytest.approx(2, abs=0.3), ANY, None, None]
    assert "from 6 to 14 s" in survey.coverage.notes[0]


@pytest.mark.parametrize(
    "route",
    [
        [(0, 0), (10, 4), (11, 4), (15, 0)],
        [(0, 0), (7, 3.2), (12, 0.4), (20, 4)],
        [(0, 4), (10, 0)],
    ],
    ids=["withdrawn", "a second look", "surveyed backwards"],
)
def test_without_a_counter_the_way_back_adds_nothing(tmp_path, route):
    survey = surveyed(tmp_path, route, 8, counter=None)
    assert sorted(found.label for found in survey.observations) == sorted(
        defect.label for defect in DEFECTS
    )


def test_a_roll_is_corrected_if_it_was_seen_and_else_gives_no_clock(tmp_path):
    route = [(0, 0), (14, 4.2)]
    turning = surveyed(tmp_path, route, 4, roll=lambda at: np.interp(at, (1.2, 2.2), (0, 90)))
    hours = [hour_of(found) for found in turning.observations if found.label != "open_joint"]
    assert hours == pytest.approx([11, 2, 11], abs=1)
    sideways = surveyed(tmp_path, route, 4, roll=lambda at: 90)
    assert [found.clock_from for found in sideways.observations] == [None, 12, 12, None, None]


def test_mud_on_the_lens_is_one_picture_in_any_light():
    rng = np.random.default_rng(0)
    mud = cv2.resize(rng.uniform(30, 110, (15, 20)), (160, 120), interpolation=cv2.INTER_CUBIC)
    scenes = [sketch(view_at(at).pixels) for at in (0, 60)]
    dim, bright = (
        PipeView((mud * gain + scene / 8).astype(np.uint8))
        for gain, scene in zip((0.9, 1.2), scenes, strict=True)
    )
    assert not dim.differs_from(bright)
    assert PipeView(scenes[0]).differs_from(PipeView(scenes[1]))
