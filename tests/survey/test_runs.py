"""Several pipes in one video, on scans that are written down and not filmed."""

import pytest

from sewerlens.survey.distance.text import Figure
from sewerlens.survey.observations import TrackingSettings, find_observations
from sewerlens.survey.records import ModelUsed
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.scan.stored import Sampling, Scan

MODEL = ModelUsed(
    name="a", model_id="m", precision="int8", classes={"roots": "BBA"}, min_score=0.3, licence=""
)
CARD = [None] * 8


def trip(start, end):
    steps = round(abs(end - start) / 0.1)
    return [round(start + (end - start) * step / steps, 1) for step in range(steps + 1)]


def surveyed(counters, **settings):
    """Roots come into view before 2 m of every pipe. None is a frame with no picture."""
    frames = []
    for position, metres in enumerate(counters):
        frame = ScannedFrame(position / 2, (400, 300), centre=(200, 150), advance=None)
        if metres is None:
            frame.unseen = "no picture"
        else:
            frame.counter = None if position % 2 else Figure(metres, 1, "m", False)
            if 1.3 <= metres <= 1.8:
                reach = 15 / (2 - metres)
                box = (200 + reach, 150 - 2 * reach, 200 + 2 * reach, 150 - reach)
                frame.seen = [Detection("roots", 0.9, box, model_id="m")]
        frames.append(frame)
    scan = Scan(models=(MODEL,), sampling=Sampling(fps=2), frames=frames, end_time=len(frames) / 2)
    return find_observations(scan, TrackingSettings(**settings), "a.mp4", "a", {}).survey


@pytest.mark.parametrize(
    ("counters", "lengths"),
    [
        (trip(0, 5) + CARD + trip(0, 8), [5, 8]),
        (trip(0, 5) + trip(5, 0) + CARD + trip(0, 8) + trip(8, 0), [5, 8]),
        (trip(0, 5) + trip(0, 8) + CARD + trip(0, 4), [5, 8, 4]),
        (trip(0, 5) + trip(5, 0), [5]),
        (trip(0, 3) + CARD + trip(3.4, 8), [8]),
        (trip(0, 5) + trip(5, 2.5) + CARD + trip(0.5, 0), [5]),
        (trip(0, 1.2) + trip(0, 8), [8]),
        (trip(0, 5) + trip(0, -4), [5]),
    ],
    ids=[
        *("a title card", "each with its way back", "a reset in the next manhole", "the way back"),
        *(
            "a lost signal",
            "lost on the way back",
            "set again at the entry",
            "reset at the far end",
        ),
    ],
)
def test_each_pipe_is_a_run_with_its_own_distances_and_defects(counters, lengths):
    survey = surveyed(counters)
    assert [run.max_distance for run in survey.runs] == pytest.approx(lengths, abs=0.15)
    for run in survey.runs:
        [roots] = survey.observations_in(run)
        assert roots.distance == pytest.approx(2, abs=0.3)
        assert run.start_time <= roots.start_time < run.end_time


def test_a_title_card_is_no_gap_in_either_pipe():
    survey = surveyed(trip(0, 5) + CARD + trip(0, 3) + CARD + trip(3.4, 8))
    assert [len(run.not_inspected) for run in survey.runs] == [0, 1]
    assert len(survey.coverage.not_inspected) == 2


def test_the_users_own_times_overrule_the_counter():
    assert len(surveyed(trip(0, 5) + trip(0, 8), run_starts=(0,)).runs) == 1
    runs = surveyed(trip(0, 8), run_starts=(0, 20)).runs
    assert [(run.start_time, run.min_distance) for run in runs] == [(0, 0), (20, 4)]
