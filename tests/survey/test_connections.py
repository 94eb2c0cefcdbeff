import pytest

from sewerlens.survey.live.run import LiveRun
from sewerlens.survey.tracking.run import Observer
from support.runs import MODEL, WHOLE, box, frames_of, observed, plain, step

RING, SPOT = (40, 10, 280, 230), (20, 20, 90, 70)
APPROACH = [
    step(box("lateral", (x, 90, x + side, 90 + side))) for x, side in ((200, 30), (220, 45))
]
TURN = step(box("lateral", (120, 40, 280, 200)), metres=0, centre=None, novel=WHOLE)
UP_THE_LATERAL = [step(box("open_joint", RING, 0.9), metres=0, novel=WHOLE)] * 4
TAP = [*APPROACH, TURN, TURN, *UP_THE_LATERAL, TURN, step(metres=0, centre=None)]
MANHOLE = [
    step(box("manhole", WHOLE), box("lateral", SPOT), metres=0, centre=None, novel=WHOLE),
    *[step(box("manhole", WHOLE), box("lateral", SPOT), metres=0, centre=None, novel=WHOLE)] * 2,
    *[step(box("open_joint", RING, 0.9), metres=0, centre=None, novel=WHOLE)] * 5,
    *[step(box("manhole", (90, 60, 200, 170)), metres=0, centre=None, novel=WHOLE)] * 2,
]
ROOTS = [step(box("roots", (100, 30, 150, 80))), step(box("roots", (90, 15, 150, 70)))]
WHOLE_RUN = [*MANHOLE, *plain(20), *TAP, *plain(8), *ROOTS, *plain(20), *MANHOLE]
CODED = [("feature", "BCD"), ("feature", "BCA"), ("defect", "BBA"), ("feature", "BCE")]


def coded(observations):
    return [(found.kind, found.code) for found in observations]


@pytest.mark.parametrize("compared", [True, False])
@pytest.mark.parametrize("counter", [True, False])
def test_each_connection_is_one_feature_and_its_inside_is_no_defect(counter, compared):
    found = observed(WHOLE_RUN, counter=counter, compared=compared)
    assert coded(found) == CODED
    assert [observation.rank for observation in found] == [None, None, 1, None]


def test_backwards_the_manholes_change_codes():
    steps = [(seen, -metres, *rest) for seen, metres, *rest in reversed(WHOLE_RUN)]
    assert [found.code for found in observed(steps)] == ["BCD", "BBA", "BCA", "BCE"]


def test_the_start_manhole_is_not_found_again_on_the_way_back():
    steps = [*MANHOLE, *plain(30), *MANHOLE, *plain(30, -0.2), *MANHOLE]
    assert [found.code for found in observed(steps)] == ["BCD", "BCE"]


def test_a_crack_in_the_wall_beside_a_lateral_stays():
    beside = step(*TURN[0], box("crack", SPOT), metres=0, centre=None, novel=WHOLE)
    steps = [*plain(20), *APPROACH, beside, beside, *UP_THE_LATERAL, TURN, *plain(20)]
    assert [found.label for found in observed(steps)] == ["lateral", "crack"]


def test_laterals_in_a_row_or_across_from_each_other_stay_apart():
    across = [
        step(*seen, box("lateral", (320 - seen[0].box[2], 90, 320 - seen[0].box[0], 135)))
        for seen, *_ in APPROACH
    ]
    steps = [*plain(5), *across, *plain(6), *APPROACH, *plain(5)]
    assert [found.label for found in observed(steps)] == ["lateral"] * 3


@pytest.mark.parametrize(("score", "labels"), [(0.4, ["lateral"]), (0.9, ["crack", "lateral"])])
def test_a_defect_on_a_laterals_own_box_stays_only_if_it_is_the_surer(score, labels):
    both = [step(*seen, box("crack", seen[0].box, score)) for seen, *_ in APPROACH]
    assert [found.label for found in observed([*plain(5), *both, *plain(5)])] == labels


def test_a_manhole_seen_ahead_does_not_hide_the_pipes_end():
    ahead = [step(box("manhole", (100, 60, 220, 180)), novel=(112, 64, 208, 112))] * 2
    end, manhole = sorted(
        observed([*plain(40), *ahead, *plain(3), *MANHOLE]), key=lambda at: at.distance
    )
    assert (end.kind, manhole.code, manhole.end_distance) == ("unusual", "BCE", None)
    assert manhole.distance == pytest.approx(9)
    assert coded(observed([*plain(40), *ahead])) == [("feature", "BCE")]


def test_a_stray_manhole_box_does_not_swallow_a_look_at_a_crack():
    look = step(box("crack", SPOT), metres=0, centre=None, novel=WHOLE)
    stray = step(*look[0], box("manhole", (150, 100, 260, 200)), metres=0, centre=None, novel=WHOLE)
    for after in (plain(20), []):
        found = observed([*plain(20), *[look] * 12, stray, stray, *[look] * 12, *after])
        assert "crack" in [observation.label for observation in found]


def test_laterals_stay_apart_where_the_far_end_is_never_seen():
    foggy = [(seen, metres, None, *rest) for seen, metres, _, *rest in [*APPROACH, *plain(25)] * 3]
    assert [found.label for found in observed(foggy)] == ["lateral"] * 3


def test_a_run_ends_in_its_manhole_even_if_the_model_knows_it_only_from_outside():
    ahead = [step(box("manhole", (100, 60, 220, 180)))] * 2
    shaft = step(box("lateral", (100, 60, 220, 180)), box("roots", SPOT), metres=0, centre=None)
    assert coded(observed([*plain(40), *ahead, *plain(5), *[shaft] * 6])) == [("feature", "BCE")]


def test_a_lateral_that_is_turned_to_at_first_sight_is_kept():
    steps = [
        *plain(20),
        APPROACH[0],
        TURN,
        *UP_THE_LATERAL,
        step(metres=0, centre=None),
        *plain(20),
    ]
    assert coded(observed(steps)) == [("feature", "BCA")]


@pytest.mark.parametrize(("novel", "labels"), [(SPOT, []), (None, ["open_joint"])])
def test_a_pipe_between_two_turns_is_the_lateral_unless_it_looks_like_this_one(novel, labels):
    between = [step(box("open_joint", RING, 0.9), metres=0, novel=novel)] * 4
    found = observed([*plain(20), *APPROACH, TURN, *between, TURN, *plain(20)])
    assert [seen.label for seen in found if seen.kind == "defect"] == labels


def test_a_live_camera_gives_the_same_observations():
    run = LiveRun(Observer((MODEL,), ""))
    frames = frames_of(WHOLE_RUN, counter=False, compared=False)
    found = [observation for frame in frames for observation in run.add(frame, b"")]
    assert coded(found + run.finish()) == CODED
    assert run.reference == "no_features"
