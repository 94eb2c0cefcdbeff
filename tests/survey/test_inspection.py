import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sewerlens import Settings, inspect
from sewerlens.survey.records import Survey
from sewerlens.survey.scan import filmstrip
from sewerlens.video.reader import VideoReader
from support.commands import csv_rows
from support.pictures import jpeg, view
from support.surveys import SHORT, mismatches
from support.videos import write_video


@pytest.fixture(scope="module")
def pictures():
    return [frame.pixels for _, _, frame in SHORT.frames()]


def surveyed(client, source, out, **settings):
    [outcome] = inspect(source, out, client, Settings(**settings))
    assert outcome.survey, outcome.error
    return outcome.survey


def test_the_outputs_keep_their_contract(report):
    stored = json.loads((report / "observations.json").read_text())
    assert {"format_version", "source", "pipe", "models", "coverage"} < stored.keys()
    obstacle, joint = stored["observations"]
    assert (obstacle["code"], obstacle["pacp"], obstacle["unit"]) == ("BBE", "OB", "m")
    assert (joint["end_distance"], joint["review"]) == (None, None)
    assert cv2.imread(str(report / obstacle["snapshot"])).shape == (288, 384, 3)
    with VideoReader(report / obstacle["clip"]) as clip:
        assert len(list(clip.frames(0))) > 5
    assert [row["id"] for row in csv_rows(report / "observations.csv")] == [
        obstacle["id"],
        joint["id"],
    ]
    distances = [
        (float(row["time"]), float(row["distance"])) for row in csv_rows(report / "distances.csv")
    ]
    np.testing.assert_allclose(distances, [(second, second / 5) for second in range(10)])


@pytest.mark.parametrize(
    ("codec", "suffix"),
    [("mpeg2video", "mpg"), ("mpeg4", "avi"), ("wmv2", "asf"), ("libx264", "ts")],
)
def test_other_containers_give_the_same_observations(client, pictures, tmp_path, codec, suffix):
    video = write_video(
        tmp_path / f"a.{suffix}", [one for one in pictures for _ in range(6)], codec, 24
    )
    assert mismatches(surveyed(client, video, tmp_path / "out").observations, SHORT.defects) == []


def test_ids_are_stable_and_the_annotated_video_has_boxes(client, short_video, report, tmp_path):
    survey = surveyed(client, short_video, tmp_path / "again", annotated_video=True)
    assert survey.observations == Survey.load(report).observations
    with VideoReader(tmp_path / "again/annotated.mp4") as drawn, VideoReader(short_video) as plain:
        pairs = zip(drawn.frames(0), plain.frames(0), strict=True)
        boxed = {
            one.time: (cv2.absdiff(one.pixels, two.pixels) > 80).sum() > 500 for one, two in pairs
        }
    assert (boxed[9.75], boxed[survey.pictures[survey.observations[0].frame].time]) == (False, True)


def test_a_standing_camera_is_not_inspected_again_and_again(client, tmp_path):
    route = ((0, 0, 0), (3, 0.5, 0), (30, 0.5, 0), (33, 1.0, 0))
    clip = replace(SHORT, defects=SHORT.defects[:1], route=route, rate=2)
    clip.write(tmp_path / "a.mp4")
    survey = surveyed(client, tmp_path / "a.mp4", tmp_path / "out")
    assert survey.coverage.frames_still > 40
    assert [one.label for one in survey.observations] == ["obstacle"]


def test_black_and_missing_stretches_are_not_inspected(client, pictures, tmp_path):
    shown = [one * (not 16 <= index < 24) for index, one in enumerate(pictures)]
    video = write_video(tmp_path / "a.mkv", shown, "mjpeg", 4)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 85 // 100])
    [outcome] = inspect(video, tmp_path / "out", client)
    black, missing = outcome.survey.coverage.not_inspected
    assert (black.reason, black.start_time, black.end_time) == ("no picture", 4, 6)
    assert (black.start_distance, black.end_distance) == (0.6, 1.2)
    assert (missing.reason, missing.end_time) == ("damaged or missing", 10)
    assert "cut short" in outcome.error


def test_a_video_with_no_picture_is_never_nothing_found(client, pictures, tmp_path):
    [outcome] = inspect(write_video(tmp_path / "a.mp4", [pictures[0] * 0] * 50), tmp_path, client)
    page = (tmp_path / "report.html").read_text()
    assert outcome.error == "no frame has a picture to inspect"
    assert ("Nothing was inspected" in page, "No defect found" in page) == (True, False)


def test_a_log_replaces_the_counter_and_units_are_converted(client, short_video, tmp_path):
    (tmp_path / "log.csv").write_text("time;distance\n0;100\n10;106,56\n")
    logged = surveyed(client, short_video, tmp_path / "a", distance_log=tmp_path / "log.csv")
    assert (logged.observations[0].distance, logged.observations[0].unit) == (
        pytest.approx(102.6, abs=1),
        None,
    )
    in_feet = surveyed(
        client, short_video, tmp_path / "b", unit="ft", counter_region=(270, 240, 384, 288)
    )
    assert (in_feet.observations[0].distance, in_feet.observations[0].unit) == (
        pytest.approx(2.6, abs=1),
        "ft",
    )


def test_a_folder_of_stills_is_one_survey(client, tmp_path):
    (folder := tmp_path / "stills").mkdir()
    stills = {"1.jpg": jpeg("roots"), "2.jpg": jpeg()[:5000], "3.jpg": jpeg(None), "10.jpg": jpeg()}
    for name, data in stills.items():
        (folder / name).write_bytes(data)
    for _ in range(2):  # The second run must not take the report's own pictures for footage.
        [outcome] = inspect(folder, folder, client)
    assert (outcome.status, outcome.error) == ("unchanged", "2.jpg: JPEG is cut short")
    rows = [
        (x["label"], x["image"], x["start_time"], x["distance"])
        for x in csv_rows(folder / "observations.csv")
    ]
    assert rows == [("roots", "1.jpg", "", ""), ("obstacle", "10.jpg", "", "")]


def test_the_filmstrip_stays_bounded_and_even(client, short_video, tmp_path, monkeypatch):
    monkeypatch.setattr(filmstrip, "_MOST_FRAMES", 6)
    survey = surveyed(client, short_video, tmp_path, min_score=1)
    times = [one.time for one in survey.pictures.values()]
    assert 3 <= len(times) <= 6
    assert np.diff([*times, 10]).max() <= 4
    assert len(list(tmp_path.glob("report_files/frames/*"))) == len(times)


def test_the_report_of_other_footage_is_set_aside_and_not_lost(client, report, tmp_path):
    before = Survey.load(report)
    after = surveyed(client, write_video(tmp_path / "other.mp4", [view().pixels] * 3), report)
    assert Survey.load(report) == after != before
    aside = report / "earlier" / before.report_id
    assert Survey.load(aside) == before
    assert (aside / before.observations[0].snapshot).is_file()


@pytest.mark.parametrize(("shown", "labels"), [(range(24, 37), ["obstacle"]), ([30], [])])
def test_a_lone_detection_is_checked_on_its_neighbours(client, tmp_path, shown, labels):
    """The only frame that is sampled, at 1.5 s, would usually be spared."""
    plain, defect = (view(label, (384, 288)).pixels for label in (None, "obstacle"))
    pictures = [defect if index in shown else plain for index in range(60)]
    video = write_video(tmp_path / "a.mp4", pictures, rate=20, options={"bf": "0"})
    survey = surveyed(client, video, tmp_path / "out")
    assert [found.label for found in survey.findings] == labels
    assert "no distance counter was found" in survey.coverage.notes[0]
