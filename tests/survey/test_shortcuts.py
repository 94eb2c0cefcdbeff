"""The scan's shortcuts give the same observations as decoding and inspecting everything.

To try them on any videos, name their folders or files, parted by colons:

    SEWERLENS_FOOTAGE=videos pytest -s tests/survey/test_shortcuts.py -k given
"""

import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from sewerlens import Settings, inspect
from sewerlens.rendering.clip import Clip
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.scan.looks import show_the_same
from support.pictures import view
from support.shortcuts import differences, without_shortcuts
from support.surveys import SHORT, SIZE, TRIPS, mismatches
from support.videos import STEADY_GROUPS, write_video

RATE = 8
EACH_SECOND = {"options": STEADY_GROUPS | {"g": str(RATE), "preset": "superfast"}}
RECORDINGS = {
    "pauses": ("mp4", EACH_SECOND),
    "reversing": ("mkv", {"codec": "mpeg2video", "options": {"g": "4", "bf": "2"}}),
    "two of a kind": ("mp4", {"options": {"g": str(10 * RATE), "preset": "superfast"}}),
    "panning, and a long deposit": ("ts", EACH_SECOND),
}
GIVEN = [Path(path) for path in os.getenv("SEWERLENS_FOOTAGE", "").split(os.pathsep) if path]


def recorded(clip, path, **how):
    pictures = [seen.pixels for _, _, seen in replace(clip, rate=RATE).frames()]
    return write_video(path, pictures, rate=RATE, **how)


def both_ways(client, source, out, **settings):
    """Pairs of the usual survey and the one with no shortcut."""
    usual = inspect(source, out / "usual", client, Settings(**settings))
    with without_shortcuts():
        whole = inspect(source, out / "whole", client, Settings(**settings))
    return [(one.survey, other.survey) for one, other in zip(usual, whole, strict=True)]


def log_of(clip, folder):
    """True distances, which spare the search for a counter."""
    times, distances, _ = zip(*clip.route, strict=True)
    rows = (f"{at},{np.interp(at, times, distances):.2f}\n" for at in range(int(times[-1]) + 1))
    (folder / "log.csv").write_text("time,distance\n" + "".join(rows))
    return {"distance_log": folder / "log.csv", "unit": "m"}


@pytest.mark.parametrize("trip", TRIPS)
def test_rendered_trips_are_found_with_and_without_shortcuts(client, tmp_path, trip):
    suffix, how = RECORDINGS[trip]
    video = recorded(TRIPS[trip], tmp_path / f"trip.{suffix}", **how)
    [(usual, whole)] = both_ways(client, video, tmp_path)
    defects = TRIPS[trip].defects
    counts = [side.coverage.frames_inspected for side in (usual, whole)]
    print(f"\n{trip}: inspected {counts}, not exact: {mismatches(usual.observations, defects)}")
    assert differences(usual, whole) == []
    assert (usual.coverage.frames_spared > 3, whole.coverage.frames_spared) == (True, 0)
    for defect in defects:
        places = [one.distance for one in usual.observations if one.label == defect.label]
        assert min(abs(place - defect.distance) for place in places) <= 0.3
    assert len(defects) <= len(usual.observations) <= len(defects) + 1


def test_a_small_copy_of_hd_gives_the_same(client, tmp_path):
    pictures = [cv2.resize(seen.pixels, (1280, 960)) for _, _, seen in SHORT.frames()]
    options = STEADY_GROUPS | {"g": str(SHORT.rate), "preset": "ultrafast"}
    video = write_video(tmp_path / "hd.mp4", pictures, rate=SHORT.rate, options=options)
    [(usual, whole)] = both_ways(client, video, tmp_path, **log_of(SHORT, tmp_path))
    assert differences(usual, whole) == mismatches(usual.observations, SHORT.defects) == []
    assert usual.observations[0].box != whole.observations[0].box, "no small copy was used"


@pytest.mark.parametrize(("noise_levels", "fps"), [(1, 2), (8, 4)])
def test_what_shows_only_between_two_key_frames(client, tmp_path, noise_levels, fps):
    """Its frames take more bytes. Where noise takes more still, it needs a higher rate."""
    plain, defect = (view(label, SIZE).pixels // 8 * 7 for label in (None, "obstacle"))
    noise = np.random.default_rng(0).integers(0, noise_levels, (60, *plain.shape[:2], 1), np.uint8)
    pictures = [(defect if 39 <= at < 46 else plain) + noise[at] for at in range(60)]
    options = STEADY_GROUPS | {"preset": "superfast"}
    video = write_video(tmp_path / "a.mp4", pictures, rate=12, options=options)
    log = log_of(Clip((), ((0, 0, 0), (5, 0, 0))), tmp_path)
    [outcome] = inspect(video, tmp_path / "out", client, Settings(fps=fps, **log))
    assert [found.label for found in outcome.survey.findings] == ["obstacle"]


def test_a_frame_is_spared_only_between_two_that_leave_no_doubt():
    def frame(*seen):
        found = [Detection(label, score, box).against(0.4) for label, score, box in seen]
        return ScannedFrame(0, SIZE, found)

    box, nearer = (100, 100, 200, 200), (60, 60, 260, 260)
    roots, weak, faint = (("roots", score, box) for score in (0.8, 0.3, 0.06))
    assert show_the_same(frame(), frame(faint))
    assert show_the_same(frame(roots, ("crack", 0.3, box)), frame(roots))
    for other in ([], [weak], [("crack", 0.8, box)], [("roots", 0.8, nearer)]):
        assert not show_the_same(frame(roots), frame(*other))
        assert not show_the_same(frame(*other), frame(roots))
    assert not show_the_same(frame(weak), frame(weak))
    assert not show_the_same(frame(roots, ("roots", 0.3, (0, 0, 50, 50))), frame(roots))


if GIVEN:

    @pytest.mark.parametrize("source", GIVEN, ids=str)
    def test_given_footage(client, tmp_path, source):
        found = {}
        print("\n| Video | Observations | Frames inspected | With no shortcut | Differences |")
        for usual, whole in both_ways(client, source, tmp_path):
            found[name := Path(usual.source).name] = differences(usual, whole)
            counts = " | ".join(str(side.coverage.frames_inspected) for side in (usual, whole))
            print(f"| {name} | {len(usual.observations)} | {counts} | {found[name] or 'None'} |")
        assert found
        assert not any(found.values())
