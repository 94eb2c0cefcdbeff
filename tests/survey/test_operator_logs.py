"""Logs find their surveys and frames, from records alone."""

from pathlib import Path

import numpy as np
import pytest

from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.logs.files import KnownSurvey, share_logs
from sewerlens.survey.logs.placing import place_log
from sewerlens.survey.records import Caption, PipeFacts
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.stored import Sampling, Scan
from support.reports import survey_of

# Out to 12 m with a stop at 4 m, and back with a longer one there.
THERE_AND_BACK = np.interp(range(80), (0, 10, 16, 36, 56, 70, 79), (0, 4, 4, 12, 4, 4, 0)).tolist()


def known(name, stills=(), **pipe):
    files = FootageFiles(Path(name), tuple(Path(name, still) for still in stills))
    return KnownSurvey(files, [PipeFacts(**pipe)] if pipe else [])


@pytest.fixture
def share(tmp_path):
    def shared(text, *surveys):
        (tmp_path / "log.csv").write_text(text)
        return share_logs([tmp_path / "log.csv"], None, surveys)

    return shared


@pytest.fixture
def place(share):
    def placed(text=None, counter=THERE_AND_BACK, captions=None, stills=(), **fields):
        given = share(text, known("a.mp4", stills)).by_survey[Path("a.mp4")] if text else ()
        survey = survey_of([], counter, **fields)
        scan = Scan(
            models=(),
            sampling=Sampling(fps=1),
            frames=[ScannedFrame(time, (160, 120)) for time in range(len(counter))],
            end_time=None if stills else len(counter),
            images=stills,
        )
        return place_log(given, captions, survey, scan, Odometer(enumerate(counter), "m"))[0]

    return placed


def codes(shared):
    return {
        str(path): [entry.code for log in logs for entry in log.entries]
        for path, logs in shared.by_survey.items()
    }


def caption(time, *lines, until=None):
    end = until or time + 2
    return Caption(start_time=time - 2, time=time, end_time=end, lines=lines, regions=())


def test_a_log_finds_its_survey_by_video_pipe_manholes_or_file_name(share):
    shared = share(
        "video,pipe_id,us,ds,distance (m),code\nD:\\cctv\\A.MPG,,,,1,BAA\n,p2,,,1,BAB\n"
        ",,M4,M3,1,BAC\n,P4,,,1,BAD\n,P9,,,1,BAE\n",
        known("a.mp4"),
        known("b.mp4", id="P2"),
        known("c.mp4", upstream_manhole="M3", downstream_manhole="M4"),
        known("P4.mp4"),
        known("e.mp4"),
    )
    assert codes(shared) == {
        "a.mp4": ["BAA"], "b.mp4": ["BAB"], "c.mp4": ["BAC"], "P4.mp4": ["BAD"]
    }  # fmt: skip
    assert "such as 'P9'" in shared.notes[0]
    assert "such as e.mp4" in shared.notes[1]


def test_a_log_in_doubt_goes_to_no_survey(share):
    log = "video,pipe_id,distance (m),code\n0412.mp4,P1,1,BAB\n"
    doubtful = share(log, known("north/0412.mp4"), known("south/0412.mp4"))
    assert not doubtful.by_survey
    assert "could be the log of north/0412.mp4 or of south/0412.mp4" in doubtful.notes[0]
    settled = share(log, known("north/0412.mp4", id="P2"), known("south/0412.mp4", id="P1"))
    assert list(codes(settled)) == ["south/0412.mp4"]
    assert not share(log, known("0413.mp4")).by_survey


def test_another_visit_to_the_pipe_is_not_this_videos_log(share):
    log = "pipe_id,date,direction,distance (m),code\nP1,2018-05-02,D,1,BAA\nP1,2024-05-02,D,1,BAB\n"
    assert codes(share(log, known("a.mp4", id="P1", date="2024-05-01"))) == {"a.mp4": ["BAB"]}
    assert not share(log, known("a.mp4", id="P1", direction="upstream")).by_survey
    assert "several inspections" in share(log, known("a.mp4", id="P1")).notes[0]


def test_a_models_findings_are_no_operators_log(share):
    shared = share("distance (m),code,review\n1,BAB,unreviewed\n", known("a.mp4"))
    assert not shared.by_survey
    assert "a model's findings" in shared.notes[0]


def test_an_entry_is_placed_by_time_or_else_where_the_camera_stopped_on_its_way_out(place):
    log = place("distance (m),code,time\n2,BAB,0:05\n4.1,BAJ A,\n8,XYZ,\n30,BBA,\n")
    assert [(e.time, e.placed_by, e.label, e.kind) for e in log.entries] == [
        (5, "time", "crack", "defect"),
        (13, "distance", "open_joint", "defect"),
        (26, "distance", None, "defect"),
        (None, None, "roots", "defect"),
    ]
    assert "no frame was found for 1" in log.notes[0]


def test_feet_become_the_reports_metres_and_a_log_needs_no_distances(place):
    assert [(e.distance, e.time) for e in place("distance (ft),code\n26.25,BAB\n").entries] == [
        (8.0, 26)
    ]
    assert [(e.distance, e.time) for e in place("time,code\n0:26,BAB\n").entries] == [(8.0, 26)]


@pytest.mark.parametrize("times", [("0", "0"), ("14:30:05", "14:30:26"), ("30", "76")])
def test_times_that_are_not_this_videos_give_way_to_distances(place, times):
    log = place("distance (m),code,time\n2,BAB,{}\n8,BBA,{}\n".format(*times))
    assert [(entry.time, entry.placed_by) for entry in log.entries] == [
        (5, "distance"),
        (26, "distance"),
    ]


def test_a_continuous_entry_has_both_ends_and_an_unclosed_one_goes_to_the_end(place):
    log = place("distance (m),code,continuous\n2,BBC,A1\n6,BAF,A2\n8,BBC,B1\n")
    assert [(e.code, e.end_distance, e.time, e.end_time) for e in log.entries] == [
        ("BBC", 8, 5, 26),
        ("BAF", None, 21, 80),
    ]


def test_each_run_gets_its_own_pipes_log(place):
    runs = ({"end_time": 10, "pipe": PipeFacts()}, {"start_time": 10, "pipe": PipeFacts(id="B")})
    text = "video,pipe_id,distance (m),code,time\na,B,1,BAB,\na,A,1,BBA,2\n"
    log = place(text, [0.5 * (time % 10) for time in range(20)], runs=runs)
    assert [(e.run, e.code, e.time) for e in log.entries] == [(1, "BBA", 2), (2, "BAB", 12)]


def test_stills_are_found_by_their_names(place):
    text = "image,distance (m),label\n2.JPG,0,roots\n7.jpg,0,crack\n"
    log = place(text, [0, 1], stills=("1.jpg", "2.jpg"))
    assert [(e.image, e.placed_by) for e in log.entries] == [("2.jpg", "photo"), (None, None)]


def test_a_caption_is_one_entry_however_often_it_is_read(place):
    captions = (
        caption(1, "Access Point Manhole"),
        caption(2, "Lateral", until=79),
        caption(11, "Roots"),
        caption(13, "Roots Fine", "3 o'clock"),
        caption(21, "Roots"),
        caption(36, "12.1 m Access Point Manhole"),
        caption(44, "12.1 m Access Point Manhole"),
    )
    log = place(captions=captions)
    assert [(e.code, e.char_1, e.distance, e.time, e.origin) for e in log.entries] == [
        ("BCD", "A", 0.4, 1, "caption"),
        ("BBA", "B", 4, 11, "caption"),
        ("BBA", None, 6, 21, "caption"),
        ("BCE", "A", 12.1, 36, "caption"),
    ]


def test_words_that_gave_no_entry_are_kept_unless_they_are_a_heading(place):
    captions = (
        caption(2, "Mill Lane 0.8 m", until=30),
        caption(31, "Roo"),
        caption(32, "Roots"),
        caption(36, "Mill Lane 12.0 m", until=79),
        caption(50, "Mill Lane 6.4 m", "Wortelingroei", "3"),
    )
    log = place(captions=captions)
    assert [(unread.time, unread.text) for unread in log.unread] == [(50, "Wortelingroei")]


def test_a_file_outranks_the_captions_which_lend_it_their_times(place):
    log = place("distance (m),code\n4,BBA\n", captions=(caption(15, "Roots"), caption(30, "Hole")))
    assert [(entry.code, entry.time, entry.origin) for entry in log.entries] == [("BBA", 15, "log")]
