import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from sewerlens.survey.harvest.reviewed import ticked_pictures
from sewerlens.survey.records import Codes
from sewerlens.survey.report.folder import ReportFolder
from support.commands import wait_until
from support.firefox import firefox
from support.reports import (
    HOSTILE,
    drag,
    expect_current,
    found,
    save_and_apply,
    states,
    survey_of,
    type_in,
    write_report,
)


@pytest.fixture
def screen(page, tmp_path):
    """The review of three observations, at 2, 5 and 8 m."""
    three = [found(2), found(5, "open_joint"), found(8, "roots")]
    survey = survey_of(three, codes={"shopping trolley": Codes(code="X1")})
    page.goto(write_report(tmp_path, survey))
    return page


def test_forty_keys_decide_forty_observations_and_the_list_stands_still(page, tmp_path):
    page.goto(write_report(tmp_path, survey_of([found(time) for time in range(40)], range(40))))
    page.select_option("#state", "waiting")
    page.hover("#list li >> nth=3")
    places = "rows => rows.map(row => row.getBoundingClientRect().top)"
    before = page.locator("#list li").evaluate_all(places)
    page.keyboard.type("ar4A" * 10)
    assert page.locator("#list li").evaluate_all(places) == before
    expect(page.locator("#progress-text")).to_have_text("All 40 reviewed")
    decided = [(made.review, made.label) for made in save_and_apply(page, tmp_path).observations]
    accepted = ("accepted", "obstacle")
    assert decided == [accepted, ("rejected", "obstacle"), ("edited", "crack"), accepted] * 10


def test_anything_can_be_taken_back(screen, tmp_path):
    screen.keyboard.type("ar")
    expect_current(screen, 3)
    screen.keyboard.press("u")
    expect_current(screen, 2)
    expect(screen.locator("#save-state")).to_have_text("1 change not saved")
    screen.keyboard.type("rn3")
    assert states(screen) == ["accepted", "rejected", "waiting", "added"]
    assert len(save_and_apply(screen, tmp_path).observations) == 4

    screen.reload()
    screen.click("#list [data-review=added]")
    screen.keyboard.press("Delete")
    screen.click("#list li >> nth=0")
    screen.keyboard.press("w")
    after = save_and_apply(screen, tmp_path)
    assert [made.review for made in after.observations] == [None, "rejected", None]
    screen.keyboard.press("u")  # What has been saved is overruled, not forgotten.
    assert save_and_apply(screen, tmp_path).observations[0].review == "accepted"


def test_one_gesture_decides_one_observation(screen):
    screen.dblclick("#reject")
    for _ in range(3):  # A key that is held down.
        screen.keyboard.down("a")
    screen.keyboard.up("a")
    screen.keyboard.press("Space")  # This must not press the button that was clicked last.
    assert states(screen) == ["rejected", "accepted", "waiting"]


def test_what_is_typed_changes_only_its_own_field_and_is_never_misread(screen, tmp_path):
    screen.keyboard.press("r")
    screen.keyboard.press("ArrowLeft")
    type_in(screen, "t", "a shadow")
    type_in(screen, "d", "44,9")
    for field, text, why in [
        ("end_distance", "40", "cannot end before it starts"),
        ("distance", "1,234", "could be two numbers"),
        ("distance", "12 ft", "not a number of m"),
        ("clock_from", "13", "from 1 to 12"),
        ("quantity_1", "120", "0 to 100"),
        ("label", "obstakle", "from the list"),
    ]:
        screen.fill(f"[name={field}]", text)
        screen.click("#accept")
        expect(screen.locator("#refusal")).to_contain_text(why)
        screen.keyboard.press("Escape")
    first = save_and_apply(screen, tmp_path).observations[0]
    assert (first.review, first.note, first.distance) == ("rejected", "a shadow", 44.9)
    assert {made.field for made in first.decisions} == {"verdict", "note", "distance"}


def test_labels_come_from_the_standard_and_bring_their_own_details(screen, tmp_path):
    details = screen.locator("#details label:visible span")
    type_in(screen, "l", "Tree Roots")
    screen.select_option("[name=char_1]", "C")
    screen.fill("[name=quantity_1]", "20 %")
    screen.click("#accept")
    screen.select_option("[name=char_1]", "C")
    expect(details.nth(1)).to_have_text("angle, degrees")
    type_in(screen, "l", "leak")
    expect(details).to_have_text(["Characterisation 1 C", "PACP grade", "PACP code"])
    screen.select_option("[name=pacp_grade]", "4")
    screen.click("#accept")
    type_in(screen, "l", "start node")
    for label in ("shopping", "bcc"):
        screen.keyboard.press("n")
        type_in(screen, "l", label)
        screen.keyboard.press("a")
    coded = [
        (made.label, made.code, made.char_1, made.quantity_1, made.pacp_grade, made.kind)
        for made in save_and_apply(screen, tmp_path).observations
    ]
    assert coded == [
        ("roots", "BBA", "C", 20, None, "defect"),
        ("infiltration", "BBF", None, None, 4, "defect"),
        ("manhole", "BCD", None, None, None, "feature"),
        ("shopping trolley", "X1", None, None, None, "defect"),
        ("bend", "BCC", None, None, None, "feature"),
    ]


def test_a_box_outlives_stepping_and_only_boxed_pictures_train(screen, tmp_path):
    screen.keyboard.press("b")
    drag(screen, (0.25, 0.5), (0.75, 0.75))
    screen.keyboard.type("fan.")
    drag(screen, (0.5, 0.5), (0.25, 0.25))
    screen.keyboard.type("..,,f")
    expect(screen.locator("#box")).to_be_visible()
    type_in(screen, "l", HOSTILE)  # A label that nobody knows has to be chosen on purpose.
    expect(screen.locator("#refusal")).to_contain_text("from the list")
    screen.keyboard.press("ArrowDown")
    screen.keyboard.type("\nan...f")
    type_in(screen, "d", "9.4")
    screen.keyboard.press("4")
    expect(screen.locator("#complete-note")).to_contain_text("until no. 5 has a box")

    survey = save_and_apply(screen, tmp_path)
    redrawn, _, _, boxed, unboxed = survey.observations
    assert (redrawn.box, redrawn.detected.box) == ((40, 60, 120, 90), (40, 30, 80, 60))
    assert (boxed.box, boxed.start_time, boxed.distance) == ((40, 30, 80, 60), 6, 6)
    assert (unboxed.box, unboxed.start_time, unboxed.distance) == (None, 9, 9.4)
    ticked = ticked_pictures(survey, list(ReportFolder(tmp_path).reviews.values()))
    assert [example.labels for example in ticked] == [["obstacle"], [HOSTILE]]


def test_a_typed_distance_takes_an_addition_to_the_picture_that_shows_it(screen, tmp_path):
    for distance in ("10.2", "30"):
        screen.keyboard.press("n")
        type_in(screen, "d", distance)
        screen.keyboard.press("4")
    near, far = save_and_apply(screen, tmp_path).observations[3:]
    assert (near.start_time, near.distance, far.frame, far.start_time) == (10, 10.2, None, None)


def test_ranks_give_the_order_and_look_alikes_go_together(page, tmp_path):
    joints = [found(time, "open_joint", rank=time + 1, group="joints") for time in (1, 3, 5)]
    unusual = found(7, "unusual", kind="unusual", rank=1)
    others = [unusual, found(8, rank=3), found(9, "lateral", kind="feature")]
    page.goto(write_report(tmp_path, survey_of([*joints, *others])))
    expect(page.locator("#list b")).to_have_text(["4", "1", "2", "3", "5", "6"])
    type_in(page, "a", "crack")  # It cannot be accepted until it has a name.
    page.keyboard.press("Shift+R")
    assert states(page)[1:4] == ["rejected"] * 3
    page.keyboard.type("ur")
    type_in(page, "l", "offset")
    page.keyboard.press("Shift+A")
    expect_current(page, 5)
    assert states(page) == ["edited", "rejected", "edited", "edited", "waiting", "waiting"]
    findings = save_and_apply(page, tmp_path).findings
    assert [made.label for made in findings] == ["displaced_joint"] * 2 + ["crack", "obstacle"]


def test_marks_stay_apart_and_lead_to_their_observation_under_any_filter(page, tmp_path):
    counter = [13, 14, 15, 0, 5, 10, 15, 20]
    at = {2: 15, 4: 5, 5: 5.1, 6: 15}
    observations = [found(time, distance=distance) for time, distance in at.items()]
    page.goto(write_report(tmp_path, survey_of(observations, counter, jumps=[3])))
    page.fill("#search", "nothing is called this")
    expect(page.locator("#listed")).to_have_text("0 of 4 shown")
    marks = page.locator("#along .mark").all()
    first, second, third, last = (mark.bounding_box() for mark in marks)
    assert first["x"] < page.locator("#along .reset").bounding_box()["x"] < second["x"] < last["x"]
    assert abs(second["y"] - third["y"]) >= second["height"]
    for number, mark in enumerate(marks, start=1):
        mark.click()
        expect_current(page, number)


def test_a_box_stands_out_on_red_clay_and_the_picture_zooms_to_it(screen):
    stage, before = (screen.locator(part).bounding_box() for part in ("#stage", "#box"))
    edge = {"x": before["x"] - 6, "y": before["y"] + 20, "width": 12, "height": 2}
    darkest, lightest = (
        Image.open(io.BytesIO(screen.screenshot(clip=edge))).convert("L").getextrema()
    )
    assert lightest - darkest > 200
    screen.keyboard.press("z")
    after = screen.locator("#box").bounding_box()
    assert after["width"] > 3 * before["width"]
    assert stage["x"] < after["x"] < after["x"] + after["width"] < stage["x"] + stage["width"]


def test_firefox_opens_plays_and_saves(report, tmp_path):
    with firefox(tmp_path / "firefox") as tab:
        tab.goto((report / "report.html").as_uri())
        tab.press(" ")
        wait_until(lambda: tab.evaluate("byId('clip').currentTime") > 0.2)
        tab.press("rsAnn\ue007")
        path = tmp_path / "firefox/short.mp4.review.json"
        wait_until(lambda: path.exists() and path.stat().st_size)
    [decision] = json.loads(path.read_text())["decisions"]
    assert (decision["value"], decision["reviewer"]) == ("rejected", "Ann")
