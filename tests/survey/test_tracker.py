from functools import cache

import numpy as np
import pytest

from sewerlens.rendering.pipe import Pipe
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.records import picture_time
from sewerlens.survey.scan.camera import Motion, find_centre
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.tracking.observe import observe
from sewerlens.survey.tracking.run import Observer, observe_run
from sewerlens.survey.tracking.tracker import Tracker
from sewerlens.video.picture import thumbnail
from support.runs import MODEL, box
from support.surveys import SIZE, TRIPS, mismatches

BOX = (100, 100, 200, 180)


@cache
def rendered(trip):
    frames, motion = [], Motion()
    for time, distance, view in TRIPS[trip].frames():
        small = thumbnail(view.pixels)
        moved = motion.has_moved(small)
        frames.append((time, distance, view.truth, find_centre(small, SIZE), moved))
    return frames


def observed(trip, seed, counter=True, false_share=0.0):
    """From true boxes, with each side off by 4% of the box, and 15% of them dropped."""
    rng = np.random.default_rng(seed)
    readings = [(time, round(distance, 1)) for time, distance, *_ in rendered(trip)[::2]]
    odometer, tracker = Odometer(readings if counter else (), "m"), Tracker()
    for time, _, truth, centre, moved in rendered(trip):
        seen = []
        for defect, corners in truth.items():
            sides = np.tile(np.subtract(corners[2:], corners[:2]), 2)
            noisy = (corners + rng.normal(0, 0.04, 4) * sides).clip(0, SIZE * 2)
            if rng.random() > 0.15:
                seen.append(Detection(defect.label, rng.uniform(0.4, 0.9), tuple(noisy)))
        if rng.random() < false_share:
            corner = rng.uniform(0, 220, 2)
            label = rng.choice(["roots", "rupture", "obstacle", "deposit", "deformation"])
            seen.append(Detection(str(label), 0.5, (*corner, *corner + rng.uniform(20, 65, 2))))
        tracker.add(ScannedFrame(time, SIZE, seen, centre, moved, travel=odometer.travel_at(time)))
    return [observe(track, odometer, (), "") for track in tracker.tracks]


@pytest.mark.parametrize(("false_share", "most_imperfect"), [(0, 1), (0.1, 3)])
@pytest.mark.parametrize("trip", TRIPS)
def test_each_defect_is_observed_once_in_its_place(trip, false_share, most_imperfect):
    """Chance can drop a defect's last views, or put two false boxes in a row in one place."""
    runs = (observed(trip, seed, false_share=false_share) for seed in range(50))
    faults = [fault for run in runs if (fault := mismatches(run, TRIPS[trip].defects))]
    print(f"{trip}, false boxes in {false_share:.0%} of frames: {50 - len(faults)} of 50 perfect")
    assert len(faults) <= most_imperfect, faults


@pytest.mark.parametrize("trip", ["pauses", "panning, and a long deposit"])
def test_without_a_counter_pauses_and_pans_still_give_one_each(trip):
    for seed in range(10):
        found = observed(trip, seed, counter=False)
        assert [one.label for one in found] == [defect.label for defect in TRIPS[trip].defects]
        assert {one.distance for one in found} == {None}


def linked(frames, step=0.5, centre=(192, 144), **options):
    tracker = Tracker(**options)
    for index, seen in enumerate(frames):
        tracker.add(ScannedFrame(index * step, SIZE, seen, centre))
    return [observe(track, Odometer(), (), "") for track in tracker.tracks]


ROOTS, WEAK = Detection("roots", 0.6, BOX), Detection("roots", 0.2, BOX, strong=False)


@pytest.mark.parametrize(
    ("frames", "step", "labels"),
    [
        ([[], [ROOTS], []], 0.5, []),
        ([[ROOTS]] * 3, 0.04, []),
        ([*[[]] * 9, [ROOTS]] * 9, 0.04, []),
        ([[ROOTS]] * 15, 0.04, ["roots"]),
        ([[WEAK]] * 9, 0.5, []),
        ([[ROOTS]] * 2, 0.5, ["roots"]),
        ([[ROOTS]] * 5, 4, ["roots"]),
        ([[], [ROOTS], [], [ROOTS]], 4, ["roots", "roots"]),
        ([[WEAK]] * 5, 4, []),
        ([[ROOTS], *[[WEAK]] * 20, [ROOTS]], 0.5, ["roots"]),
        ([*[[ROOTS]] * 2, *[[]] * 20, *[[ROOTS]] * 2], 0.5, ["roots", "roots"]),
        ([[ROOTS], [ROOTS._replace(label="obstacle")], [ROOTS]], 0.5, ["roots"]),
        ([[ROOTS, Detection("Tree roots", 0.5, BOX, model_id="b")]] * 2, 0.5, ["roots"]),
        ([[ROOTS, Detection("grease", 0.5, BOX, model_id="b")]] * 2, 0.5, ["roots", "grease"]),
    ],
)
def test_what_makes_an_observation(frames, step, labels):
    assert [one.label for one in linked(frames, step)] == labels


def test_a_lone_detection_counts_only_if_no_close_frame_could_have_shown_it_again():
    assert len(linked([[ROOTS]], frame_rate=0.25)) == 1
    # A long gap at the usual rate is a camera that stood still.
    assert linked([[], [ROOTS], []], step=5, frame_rate=2) == []


@pytest.mark.parametrize(
    ("step", "score", "centre", "count"),
    [(1, 0.9, None, 1), (0.25, 0.9, None, 0), (1, 0.5, None, 0), (1, 0.9, (192, 144), 0)],
)
def test_one_sure_look_at_the_wall_counts_if_no_frame_was_close(step, score, centre, count):
    tracker = Tracker(2)
    tracker.add(ScannedFrame(0, SIZE, centre=(192, 144)))
    tracker.add(ScannedFrame(step, SIZE, [Detection("lateral", score, BOX)], centre=centre))
    assert len(tracker.tracks) == count


def test_a_fast_camera_confirms_by_travel():
    def tracks(speed):
        tracker = Tracker(2)
        for time in (0, 0.07, 0.14):
            tracker.add(ScannedFrame(time, SIZE, [ROOTS], (192, 144), travel=speed * time))
        return len(tracker.tracks)

    assert (tracks(0.2), tracks(2)) == (0, 1)


@pytest.mark.parametrize("surest", range(8))
def test_the_picture_agrees_with_the_distance_across_a_reset(surest):
    odometer = Odometer(enumerate([7.0, 7.2, 7.4, 7.6, 0.0, 0.2, 0.4, 0.6, 0.8, 1.0]), "m")
    tracker = Tracker(1)
    for time in range(8):
        side = 9 / (1.5 - odometer.travel_at(time) + 7)
        corners = (192 + side, 144 - side, 192 + 3 * side, 144 + side)
        seen = [Detection("roots", 0.9 if time == surest else 0.3, corners)]
        tracker.add(ScannedFrame(time, SIZE, seen, (192, 144), travel=odometer.travel_at(time)))
    [found] = [observe(track, odometer, (), "") for track in tracker.tracks]
    assert 0 <= found.distance - odometer.distance_at(picture_time(found.frame)) <= 1


@pytest.mark.parametrize(("advance", "count"), [(0.01, 1), (0.8, 2)])
def test_a_camera_that_idles_does_not_lose_a_defect(advance, count):
    tracker = Tracker(1)
    for time, seen in enumerate([*[[ROOTS]] * 2, *[[]] * 8, *[[ROOTS]] * 2]):
        tracker.add(ScannedFrame(time, SIZE, seen, (192, 144), advance=advance))
    assert len(tracker.tracks) == count


def test_a_defect_at_the_start_gets_the_count_that_the_operator_sets_there():
    seen = [[box("crack", BOX, 0.9 if time == 1 else 0.5)] for time in range(6)]
    frames = [ScannedFrame(time, SIZE, seen[time], travel=14.0) for time in range(6)]
    odometer = Odometer(enumerate([14, 14, 14, 14, 0.4, 0.4]), "m")
    [found] = observe_run(frames, Observer((MODEL,), "", {}, odometer), 1).observations
    assert (found.distance, picture_time(found.frame)) == (0.4, 4)


def test_a_defect_that_is_seen_from_afar_is_not_a_continuous_one():
    halves = [24] * 10 + [30, 45, 80]
    odometer, tracker = Odometer([(at / 2, at / 10) for at in range(len(halves))], "m"), Tracker()
    for at, half in enumerate(halves):
        seen = [Detection("roots", 0.9, (192 - half, 144 - half, 192 + half, 144))]
        tracker.add(ScannedFrame(at / 2, SIZE, seen, centre=(192, 144), travel=at / 10))
    [found] = (observe(track, odometer, (), "") for track in tracker.tracks)
    assert (found.distance, found.end_distance) == (pytest.approx(1.2), None)


def test_one_still_is_enough():
    assert len(linked([[ROOTS]], stills=True)) == 1


def test_the_clock_is_about_the_pipes_centre_and_null_facing_the_wall():
    small = [[Detection("roots", 0.6, (140, 130, 160, 150))]] * 2
    hours = [linked(small, centre=centre)[0].clock_from for centre in ((230, 140), (150, 60), None)]
    assert hours == [9, 6, None]


def test_the_centre_is_found_only_when_it_is_in_view():
    views = (Pipe([], SIZE).view(0, pan).pixels for pan in (0, 14, 60, 90))
    ahead, turned, *at_the_wall = (find_centre(thumbnail(one), SIZE) for one in views)
    assert ahead == pytest.approx((192, 144), abs=8)
    assert turned == pytest.approx((149, 144), abs=8)
    assert at_the_wall == [None, None]
