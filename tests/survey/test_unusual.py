from dataclasses import replace

import numpy as np
import pytest

from sewerlens import Settings, inspect
from sewerlens.client.payload import encode_pixels
from sewerlens.core.boxes import share_within
from sewerlens.rendering.artefacts import add_caption, add_drop, add_glare
from sewerlens.rendering.pipe import Defect, Pipe
from sewerlens.rendering.stills import render_stills
from sewerlens.rendering.textures import UNKNOWN_SPRITES
from sewerlens.rendering.trial import make_trial
from sewerlens.survey.live.run import LiveRun
from sewerlens.survey.records import Survey
from sewerlens.survey.scan.artefacts import Detail, permanent_detail
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.novelty import NoveltyMeter
from sewerlens.survey.tracking.run import Observer
from sewerlens.video.writer import VideoWriter
from support.pictures import jpeg
from support.runs import box, observed, plain, step

PATCH, RING = (208, 48, 272, 112), (48, 16, 272, 224)
TRIAL = make_trial(2, metres=24, size=(320, 240), rate=2)


def patch(*seen, height=170, metres=0.2):
    return [step(*seen, novel=PATCH, height=height, metres=metres)] * 2


def test_a_stretch_with_no_detection_is_unusual_with_a_box_and_a_place():
    [found] = observed([*plain(20), *patch(), *plain(20)])
    assert (found.kind, found.label, found.code, found.score) == ("unusual", "unusual", None, None)
    assert share_within(PATCH, found.box) == pytest.approx(1)
    assert share_within(found.box, PATCH) > 0.5
    assert found.distance == pytest.approx(4.5, abs=0.2)
    assert not found.is_addition


def test_a_detection_accounts_only_for_what_its_box_holds():
    here, elsewhere = box("crack", PATCH), box("crack", (20, 150, 90, 220))
    assert [found.label for found in observed([*plain(20), *patch(here), *plain(20)])] == ["crack"]
    both = observed([*plain(20), *patch(elsewhere), *plain(20)])
    assert {found.label: found.rank for found in both} == {"unusual": 1, "crack": 2}


def test_one_odd_frame_or_an_even_pipe_gives_nothing():
    assert observed(plain(60)) == observed([*plain(20), step(novel=PATCH), *plain(20)]) == []


def test_the_way_back_does_not_repeat_it():
    back = [*plain(19, -0.2), *patch(metres=-0.2), *plain(19, -0.2)]
    assert len(observed([*plain(20), *patch(), *plain(20), *back])) == 1


def test_only_the_most_unusual_are_kept_and_they_are_ranked():
    heights = range(130, 200, 5)
    found = observed([part for height in heights for part in (*plain(8), *patch(height=height))])
    assert [observation.rank for observation in found] == list(range(10, 0, -1))
    assert found[0].start_time > 40


def test_identical_joints_are_kept_but_grouped_and_ranked_last():
    joint = [step(box("open_joint", RING, 0.9))] * 2
    odd_joint = [step(box("open_joint", RING, 0.5), novel=PATCH)] * 2
    found = observed([*[*plain(8), *joint] * 10, *plain(8), *odd_joint, *plain(8), *patch()])
    *alike, odd, unusual = found
    assert (odd.rank, odd.group, unusual.rank) == (1, None, 2)
    assert [observation.group for observation in alike] == [alike[0].id] * 10


def test_no_training_frame_shows_an_unknown_kind(tmp_path):
    frames = render_stills(tmp_path, 4, [*UNKNOWN_SPRITES, "roots"], 0, (96, 72))
    assert {int(found) for frame in frames for found in frame.class_ids} == {len(UNKNOWN_SPRITES)}


@pytest.mark.parametrize(
    "draw", [lambda pixels, place: add_caption(pixels, "WATER LEVEL", place), add_glare, add_drop]
)
def test_what_stays_in_the_picture_is_masked_and_a_passing_defect_is_not(draw):
    pipe = Pipe([Defect("reinforcement", 0.5, 3)], (320, 240), weathered=True)

    def detail(distance, drawn=True):
        pixels = pipe.view(distance).pixels
        if drawn:
            draw(pixels, (0.15, 0.3))
        return Detail.of(encode_pixels(pixels))

    permanent = permanent_detail([detail(distance, False) for distance in (1.1, 2.3, 3.6, 4.8)])
    mask = detail(0.25).artefacts([detail(0.15)], permanent)
    assert mask[8:10, 6:9].all()
    assert not mask[12:18, 29:34].any()
    assert detail(0.25).has_moved_from(detail(0.15))
    assert not detail(0.25).has_moved_from(detail(0.25, False))


def test_the_meter_holds_a_bounded_stretch_of_a_long_pipe():
    rng, picture = np.random.default_rng(0), jpeg(None, (160, 120))
    meter, measured = NoveltyMeter(section_cells=4), 0
    for time in range(400):
        features = rng.integers(-20, 20, (3, 4, 8), np.int8)
        frame = ScannedFrame(time, (160, 120), advance=1.0, features=features)
        measured += len(meter.add(frame, picture))
        assert time - measured < 90
    assert measured + len(meter.finish()) == 400


@pytest.fixture(scope="module")
def trial_frames():
    return [(time, distance, view.pixels) for time, distance, view in TRIAL.frames()]


def test_inspect_ranks_unknown_defects_first_among_few(trial_frames, client, tmp_path):
    video, log = tmp_path / "trial.mp4", tmp_path / "log.csv"
    with VideoWriter(video, TRIAL.rate) as writer:
        for time, _, pixels in trial_frames:
            writer.add(pixels, time)
    log.write_text("time,distance\n" + "".join(f"{row[0]},{row[1]}\n" for row in trial_frames))
    # No detection reaches this threshold, whatever the model makes of these defects.
    settings = Settings(min_score=1, distance_log=log, unit="m")
    [result] = inspect(video, tmp_path / "out", client, settings)
    found = result.survey.observations
    assert len(found) <= len(TRIAL.defects) + 1
    first = [observation for observation in found if observation.rank <= len(TRIAL.defects)]
    assert [observation.distance for observation in first] == pytest.approx(
        [defect.distance for defect in TRIAL.defects], abs=0.4
    )
    assert (result.survey.findings, result.survey.runs[0].reference) == ([], "compared")
    assert all((result.folder / observation.snapshot).exists() for observation in found)
    [again] = inspect(video, tmp_path / "out", client, replace(settings, min_score=0.999))
    assert [seen.box for seen in again.survey.observations] == [seen.box for seen in found]


def test_a_short_run_says_that_it_has_no_reference(report):
    assert Survey.load(report).runs[0].reference == "too_short"


def test_a_live_camera_is_compared_with_what_it_has_seen(trial_frames, client):
    detectors = Detectors([client], 1)
    run, told = LiveRun(Observer(detectors.models, "")), []
    for time, distance, pixels in trial_frames[::2]:
        frame, picture = ScannedFrame(time, TRIAL.size, centre=(160, 120)), encode_pixels(pixels)
        detectors.inspect(frame, picture)
        told += [(found.kind, distance) for found in run.add(frame, picture)]
        assert time > 20 or run.reference == "too_short"
    assert len(told) <= 2
    assert ("unusual", pytest.approx(TRIAL.defects[-1].distance, abs=1)) in told
