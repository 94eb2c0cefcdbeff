from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import CROWD, DIFFICULT, PLAIN, Frame
from sewerlens.metrics.confusion import worst_misses
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.flagging import TopScores, choose_threshold
from sewerlens.metrics.outcome import Outcome

A, B, C, FAR = (0, 0, 20, 20), (30, 0, 60, 30), (0, 50, 50, 100), (80, 80, 100, 100)


def outcome(labelled=(), found=()):
    """From rows of (box, class, kind) and of (box, class, score), in a 100x100 image."""
    truth, guesses = (
        np.array([(*box, *rest) for box, *rest in rows], np.float32).reshape(-1, 6)
        for rows in (labelled, found)
    )
    frame = Frame(Path(), truth[:, :4] / 100, truth[:, 4].astype(int), truth[:, 5].astype(int))
    return Outcome(
        frame, (100, 100), Boxes(guesses[:, :4], guesses[:, 5], guesses[:, 4].astype(int))
    )


def figures(*outcomes):
    return Evaluation(outcomes, ("a", "b"), ("other",), 0.01, 0.5).to_dict()


def test_voc_ap_of_a_worked_example():
    # True, repeated, false, true, with a third box never found: (1, 1/3), then (1/2, 2/3).
    found = [(A, 0, 0.9), (A, 0, 0.8), (FAR, 0, 0.7), (B, 0, 0.6)]
    result = figures(outcome([(box, 0, PLAIN) for box in (A, B, C)], found))
    assert result["voc_map"] == pytest.approx(1 / 3 + 0.5 / 3)
    assert result["voc11_map"] == pytest.approx((4 * 1 + 3 * 0.5) / 11)


def test_finding_nothing_scores_zero():
    result = figures(outcome([(A, 0, PLAIN)]))
    assert [result[key] for key in ("map50", "map50_95", "voc_map", "voc11_map")] == [0] * 4


@pytest.mark.parametrize(
    ("kind", "boxes", "ap"),
    [
        (DIFFICULT, [], 1),
        (DIFFICULT, [C], 1),
        (DIFFICULT, [(0, 50, 10, 60)], 0.5),
        (CROWD, [], 1),
        (CROWD, [(0, 50, 10, 60), (20, 50, 30, 60)], 1),
    ],
)
def test_difficult_and_crowd_boxes_earn_no_credit_and_no_blame(kind, boxes, ap):
    found = [*((box, 0, 0.9) for box in boxes), (A, 0, 0.6)]
    result = figures(outcome([(A, 0, PLAIN), (C, 0, kind)], found))
    assert result["classes"]["a"] == pytest.approx(
        {"boxes": 1, "ap50": ap, "ap50_95": ap, "voc_ap": ap, "voc11_ap": ap}
    )
    assert result["confusion"]["boxes"] == [[1, 0], [int(ap < 1), 0]]


def test_confusion_and_frames_count_classes_that_the_model_lacks():
    result = figures(
        outcome([(A, 0, PLAIN), (B, 0, PLAIN)], [(A, 1, 0.9), (A, 0, 0.6), (B, 1, 0.5)]),
        outcome([(A, 2, PLAIN)], [(A, 0, 0.7)]),
        outcome([(A, 1, PLAIN)], [(A, 1, 0.4)]),
        outcome([(A, 1, DIFFICULT)]),
        outcome([], [(A, 0, 0.5)]),
        outcome(),
    )
    assert result["confusion"] == {
        "labelled": ["a", "b", "other", "false"],
        "found": ["a", "b", "missed"],
        "boxes": [[1, 1, 0], [0, 0, 1], [1, 0, 0], [1, 1, 0]],
    }
    assert list(result["flagged"].values()) == [0.5, 3, 2, 2, 1, 0]
    assert list(result["classes"]) == ["a", "b"]


def test_a_feature_is_scored_but_makes_no_frame_defective_or_flagged():
    frames = (
        outcome([(A, 0, PLAIN), (B, 1, PLAIN)], [(A, 0, 0.6), (FAR, 1, 0.9)]),
        outcome([(A, 0, PLAIN)], [(A, 0, 0.4), (B, 1, 0.9)]),
        outcome([(B, 1, PLAIN), (C, 2, PLAIN)], [(B, 1, 0.8), (C, 2, 0.9)]),
    )
    result = figures(*(frame.with_kinds(("defect", "feature", "ordinary")) for frame in frames))
    assert result["map50"] == result["voc_map"] == 1 > result["classes"]["b"]["ap50"] > 0
    assert result["flagged"] == {
        "threshold": 0.5,
        "defective": 2,
        "defective_flagged": 1,
        "defective_named": 1,
        "sound": 1,
        "sound_flagged": 0,
    }
    assert result["confusion"]["labelled"] == ["a", "b", "false"]


def test_a_class_that_a_part_does_not_box_is_neither_wrong_nor_absent_there():
    def partial(scored):
        frame = replace(scored.frame, part="old", unknown=frozenset({1}))
        return replace(scored, frame=frame)

    result = figures(
        outcome([(A, 1, PLAIN)], [(A, 1, 0.6)]),
        partial(outcome([(A, 0, PLAIN)], [(A, 0, 0.6), (B, 1, 0.9)])),
        partial(outcome([], [(B, 1, 0.9)])),
    )
    assert (result["map50"], result["voc_map"], result["flagged"]["sound"]) == (1, 1, 0)
    assert result["confusion"]["boxes"][-1] == [0, 0, 0]
    assert {name: part["frames"] for name, part in result["parts"].items()} == {
        "other": 1,
        "old": 2,
    }


def test_sound_frames_alone_have_no_ap():
    result = figures(outcome([], [(A, 0, 0.6)]), outcome())
    assert (result["map50"], result["voc_map"], result["flagged"]["sound_flagged"]) == (
        None,
        None,
        1,
    )


def test_the_worst_miss_is_the_largest_that_would_pass_as_sound():
    found = outcome([(A, 0, PLAIN)], [(A, 0, 0.9)])
    misnamed = outcome([(C, 0, PLAIN)], [(C, 1, 0.9)])
    small, large = (outcome([(box, 0, PLAIN)]) for box in (A, B))
    assert worst_misses([found, misnamed, small, large], 0.5, 2) == [large, small, misnamed]


def survey(defective, stray, sound):
    strays = np.resize(stray, len(defective))
    return [
        outcome([(A, 0, PLAIN)], [(A, 0, score), (FAR, 0, other)])
        for score, other in zip(defective, strays, strict=True)
    ] + [outcome([], [(FAR, 0, score)]) for score in sound]


@pytest.mark.parametrize(
    ("stray", "sound", "low", "high"),
    [
        ([0.01], np.linspace(0.1, 0.4, 50), 0.41, 0.5),
        ([0.2, 0.3, 0.4], [], 0.41, 0.5),
        ([0.1, 0.2], [0.95], 0.3, 0.5),
        ([0.01], [], 0.1, 0.4),
    ],
    ids=["sound frames", "no sound frames", "one odd sound frame", "nothing false"],
)
def test_the_threshold_lies_between_true_and_false_scores(stray, sound, low, high):
    assert low <= choose_threshold(survey(np.linspace(0.6, 0.9, 60), stray, sound)) <= high


def test_a_threshold_that_meets_both_aims_is_preferred():
    frames = survey([0.3] * 5 + [0.05] * 14 + [0.8] * 81, [0.01], [0.5] * 9 + [0.1] * 91)
    flagged = TopScores(frames).at(choose_threshold(frames))
    assert (flagged.defective_flagged, flagged.sound_flagged) == (86, 9)


def test_a_useless_model_is_not_silenced():
    scores = np.linspace(0.1, 0.5, 40)
    frames = survey(scores, scores, scores)
    assert TopScores(frames).at(choose_threshold(frames)).defective_flagged >= 20
