"""How decisions merge, on records alone."""

import itertools
import json

import pytest

from sewerlens.survey.harvest.reviewed import ticked_pictures
from sewerlens.survey.records import Observation, Picture, Survey
from sewerlens.survey.review.merge import with_decisions
from support.commands import ROOT
from support.reviews import decisions, picture_of, review_of

BOX, ELSEWHERE = (100, 100, 200, 200), (250, 10, 300, 60)


def found(key, label="obstacle", second=2, box=BOX, **fields):
    place = {"frame": f"{second * 1000:09}", "start_time": second - 1, "end_time": second}
    usual = {"score": 0.8, "model_id": "m", "distance": second / 2, "unit": "m"}
    return Observation(id=key, label=label, box=box, **(place | usual | fields))


def machine(report_id, *observations, unit="m", metres=lambda second: second / 2):
    stored = json.loads((ROOT / "tests/formats/v1/observations.json").read_text())
    stored["coverage"]["unit"] = unit
    pictures = {
        f"{second * 1000:09}": Picture(
            time=second, image=None, distance=metres(second), size=(384, 288)
        )
        for second in range(9)
    }
    update = {"report_id": report_id, "observations": observations, "pictures": pictures}
    return Survey.model_validate(stored).model_copy(update=update)


FIRST = machine("first", found("a"), found("b", "roots", 6))
A, B = FIRST.observations


def merged(base, *reviews):
    return with_decisions(base, {}, reviews)


def trained_on(base, reviews):
    """The number of boxes in each ticked picture that may be learned from."""
    return [len(example.boxes) for example in ticked_pictures(merged(base, *reviews), reviews)]


def test_two_reviews_of_different_fields_both_hold_in_either_order():
    ann = review_of(FIRST, decisions(A, label="crack", note="wide", verdict="accepted"))
    bob = review_of(FIRST, decisions(A, "Bob", distance=4.5, verdict="accepted"))
    for order in itertools.permutations([ann, bob]):
        first = merged(FIRST, *order).observations[0]
        assert (first.label, first.code, first.note, first.distance) == (
            "crack",
            "BAB",
            "wide",
            4.5,
        )
        assert (first.review, first.conflicts, first.detected.label) == ("edited", (), "obstacle")


@pytest.mark.parametrize("verdict", [{}, {"verdict": "accepted"}])
def test_a_rejection_against_a_renaming_is_a_conflict_and_trains_nothing(verdict):
    tick = decisions(picture_of(FIRST, A), complete=True)
    ann = review_of(FIRST, decisions(A, label="crack", **verdict), tick)
    assert trained_on(FIRST, [ann]) == [1]
    bob = review_of(FIRST, decisions(A, "Bob", verdict="rejected"))
    disputed = merged(FIRST, ann, bob)
    first = disputed.findings[0]
    assert (first.label, first.review, first.conflicts) == ("crack", "conflict", ("verdict",))
    assert {made.reviewer for made in first.decisions} == {"Ann", "Bob"}
    assert trained_on(FIRST, [ann, bob]) == []

    chief = review_of(disputed, decisions(first, "Chief", verdict="rejected"))
    assert merged(FIRST, ann, bob, chief).observations[0].review == "rejected"
    assert trained_on(FIRST, [ann, bob, chief]) == [0]


def test_an_older_file_never_undoes_a_newer_decision():
    oldest = review_of(FIRST, decisions(A, distance=1.1))
    in_another_browser = review_of(FIRST, decisions(A, " ann", distance=2.2))
    shown = merged(FIRST, in_another_browser)
    newest = review_of(shown, decisions(shown.observations[0], "Bob", distance=3.3))
    for order in itertools.permutations([oldest, in_another_browser, newest]):
        first = merged(FIRST, *order).observations[0]
        assert (first.distance, first.conflicts, first.review) == (3.3, (), None)


def test_two_values_for_one_field_are_both_kept():
    ann, bob = (review_of(FIRST, decisions(A, who, note=who)) for who in ("Ann", "Bob"))
    first = merged(FIRST, bob, ann).observations[0]
    assert (first.conflicts, [made.value for made in first.decisions]) == (
        ("note",),
        ["Ann", "Bob"],
    )


def test_a_verdict_can_be_taken_back_and_an_addition_deleted():
    added = Observation(id="new", label="bend", frame=A.frame, start_time=2, unit="m")
    ann = review_of(
        FIRST, decisions(A, verdict="rejected"), decisions(added, verdict="accepted"), added=[added]
    )
    shown = merged(FIRST, ann)
    assert [(seen.number, seen.review) for seen in shown.observations] == [
        (1, "rejected"),
        (2, None),
        (3, "added"),
    ]
    first, _, last = shown.observations
    undone = review_of(shown, decisions(first, verdict=None), decisions(last, verdict="deleted"))
    assert [seen.review for seen in merged(FIRST, ann, undone).observations] == [None, None]
    assert [seen.id for seen in merged(machine("second", B), ann, undone).observations] == ["b"]


def test_decisions_follow_their_place_to_another_model():
    ann = review_of(FIRST, decisions(A, verdict="accepted"), decisions(B, verdict="rejected"))
    renamed = found("c", "deposit", 3, other_boxes={A.frame: (105, 100, 205, 200)})
    beside = found("d", box=ELSEWHERE)
    second = machine("second", renamed, beside, found("e", "roots", 6), found("f", "crack", 6))
    assert [(seen.id, seen.label, seen.review) for seen in merged(second, ann).observations] == [
        ("a", "obstacle", "accepted"),
        ("d", "obstacle", None),
        ("b", "roots", "rejected"),
        ("f", "crack", None),
    ]
    assert [seen.id for seen in merged(machine("blind"), ann).findings] == ["a"]


def test_only_a_confirmed_defect_stands_in_for_another_label():
    first = machine("first", found("a", "lateral", kind="feature"), B)
    added = Observation(id="new", label="unusual", frame=B.frame, start_time=6, unit="m")
    ann = review_of(
        first,
        decisions(first.observations[0], verdict="accepted"),
        decisions(added, label="crack", box=list(ELSEWHERE), verdict="accepted"),
        added=[added],
    )
    second = machine("second", found("c", "intrusion"), found("d", "crack", 6, ELSEWHERE))
    assert {seen.id for seen in merged(second, ann).observations} == {"a", "c", "new"}


def test_two_reviewers_with_different_models_decide_one_observation():
    second = machine("second", found("c"))
    ann = review_of(FIRST, decisions(A, note="brick", verdict="accepted"))
    bob = review_of(second, decisions(second.observations[0], "Bob", clock_from=6))
    [both] = merged(second, ann, bob).observations
    assert (both.note, both.clock_from, both.review) == ("brick", 6, "edited")


def test_distances_follow_a_new_unit_or_log_and_typed_ones_keep_their_length():
    ann = review_of(FIRST, decisions(A, verdict="accepted"), decisions(B, distance="3.048"))
    in_feet = machine("feet", unit="ft", metres=lambda second: round(second / 2 / 0.3048, 2))
    assert [(seen.distance, seen.unit) for seen in merged(in_feet, ann).observations] == [
        (3.28, "ft"),
        (10, "ft"),
    ]
    logged = machine("logged", metres=lambda second: 100 + second / 2)
    assert [seen.distance for seen in merged(logged, ann).observations] == [101, 3.048]


@pytest.mark.parametrize(
    "later",
    [machine("fewer", B), machine("more", A, B, found("c", "crack", box=ELSEWHERE))],
    ids=["a box went", "a box came"],
)
def test_a_tick_vouches_only_for_the_boxes_that_were_shown(later):
    ann = review_of(FIRST, decisions(picture_of(FIRST, A), complete=True))
    assert trained_on(FIRST, [ann]) == [1]
    assert trained_on(later, [ann]) == []


@pytest.mark.parametrize("unboxed", [{"label": "crack"}, {"label": "unusual", "box": ELSEWHERE}])
def test_a_picture_with_an_unboxed_or_unnamed_defect_trains_nothing(unboxed):
    added = Observation(id="new", frame=A.frame, **unboxed)
    made = decisions(added, verdict="accepted"), decisions(picture_of(FIRST, A), complete=True)
    assert trained_on(FIRST, [review_of(FIRST, *made, added=[added])]) == []
