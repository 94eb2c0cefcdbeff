"""What the page keeps in the browser, and what it does when others have decided too."""

import json
import shutil

from playwright.sync_api import expect

from sewerlens import review
from sewerlens.survey.records import picture_key
from support.commands import ROOT
from support.reports import (
    expect_current,
    found,
    save,
    save_and_apply,
    states,
    survey_of,
    type_in,
    write_report,
)

THREE = survey_of([found(2), found(5, "open_joint"), found(8, "roots")])


def as_another_reviewer(page):
    page.evaluate("localStorage.clear()")
    page.reload()


def test_the_page_tells_unsaved_from_saved_from_applied(page, tmp_path):
    page.goto(write_report(tmp_path, THREE))
    state = page.locator("#save-state")
    page.keyboard.type("af")
    page.reload()
    expect(state).to_have_text("2 changes not saved")
    with page.expect_download() as download:
        type_in(page, "s", "Ann")
    expect(state).to_have_text("Saved, not applied. Run: sewerlens review P-1207.review.json")
    download.value.save_as(older := tmp_path / "older.json")

    page.click("#list li >> nth=0")
    page.keyboard.press("r")
    with page.expect_download() as download:
        page.keyboard.press("s")  # The name is not asked for again.
    download.value.save_as(newer := tmp_path / "newer.json")
    page.keyboard.press("r")
    review(older)
    page.reload()
    assert states(page) == ["rejected", "rejected", "waiting"]
    expect(state).to_have_text("1 change not saved")
    save_and_apply(page, tmp_path)
    review(newer)
    page.reload()
    assert states(page) == ["rejected", "rejected", "waiting"]
    expect(state).to_have_text("All changes are applied")


def test_two_tabs_share_one_draft_and_a_full_store_is_admitted(page, tmp_path):
    page.goto(address := write_report(tmp_path, THREE))
    (other := page.context.new_page()).goto(address)
    other.click("#list li >> nth=2")
    other.keyboard.press("r")
    expect(page.locator("#save-state")).to_have_text("1 change not saved")
    page.keyboard.press("a")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error(); }; }")
    page.keyboard.press("a")
    expect(page.locator("#save-state")).to_contain_text("3 changes not saved, and this browser can")
    decided = [made.review for made in save_and_apply(page, tmp_path).observations]
    assert decided == ["accepted", "accepted", "rejected"]


def test_a_full_store_gives_up_only_saved_drafts(page, tmp_path):
    page.goto(write_report(tmp_path, THREE))
    page.evaluate("""() => {
      const draft = (saved) => JSON.stringify({ decisions: [{ saved, value: "x".repeat(9999) }] });
      localStorage["sewerlens-decisions-unsaved"] = draft(undefined);
      localStorage["sewerlens-decisions-saved"] = draft("a.json");
      for (let size = 1 << 23; size; size >>= 1)
        try { localStorage[size] = "x".repeat(size); } catch {}
    }""")
    page.keyboard.press("a")
    drafts = page.evaluate("Object.keys(localStorage).filter(key => key.includes('decisions'))")
    assert {key.split("-")[-1] for key in drafts} == {"unsaved", "footage1"}


def test_conflicts_are_shown_and_settled(page, tmp_path):
    page.goto(write_report(tmp_path, THREE))
    type_in(page, "d", "2.5")
    page.keyboard.type("a4a")
    ann = save(page, tmp_path, "Ann")
    as_another_reviewer(page)
    type_in(page, "d", "3.5")
    page.keyboard.type("ara")
    bo = save(page, tmp_path, "Bo")
    review(ann)
    page.reload()  # Bo's draft meets Ann's decisions before his own are applied.
    assert states(page) == ["conflict", "conflict", "accepted"]
    review(bo)
    as_another_reviewer(page)
    assert states(page) == ["conflict", "conflict", "accepted"]

    sides = page.locator(".conflict button")
    expect(sides).to_contain_text(["2.5Ann", "3.5Bo"])
    sides.first.click()
    page.keyboard.press("ArrowRight")
    expect(sides).to_contain_text(["acceptedAnn", "rejectedBo"])
    sides.first.click()
    settled = save_and_apply(page, tmp_path, "Cy").observations
    assert [(made.review, made.label, made.distance) for made in settled[:2]] == [
        ("edited", "obstacle", 2.5),
        ("edited", "crack", 5),
    ]


def test_a_draft_outlives_a_new_threshold(page, tmp_path):
    page.goto(write_report(tmp_path / "report", THREE))
    page.keyboard.press("4")
    shutil.rmtree(tmp_path / "report")
    stricter = survey_of(THREE.observations[1:], report_id="report2")
    page.goto(write_report(tmp_path / "report", stricter))
    page.click("#list [data-review=edited]")
    expect_current(page, 3)
    expect(page.locator("#subject")).to_contain_text("From an earlier report")
    kept = save_and_apply(page, tmp_path).observations[0]
    assert (kept.label, kept.distance, kept.review) == ("crack", 2, "edited")


def test_a_draft_of_format_1_is_taken_over(page, tmp_path):
    def entry(observation, **changes):
        fields = {"id", "frame", "start_time", "label", "distance", "box", "note"}
        return {"value": observation.model_dump(include=fields) | changes}

    first, second, _ = THREE.observations
    entries = [
        entry(first, label="crack", note="fine", review="edited"),
        entry(second, review="rejected"),
        entry(found(9, "roots"), review="added"),
        entry(found(11), review="accepted"),  # This report does not have it.
    ]
    draft = {
        "observations": {made["value"]["id"]: made for made in entries},
        "complete": {picture_key(2): {"value": True}},
        "reviews": 0,
    }
    survey = THREE.model_copy(update={"earlier_report_ids": ("old1",)})
    page.goto(write_report(tmp_path, survey))
    page.evaluate("draft => localStorage['sewerlens-review-old1'] = draft", json.dumps(draft))
    for _ in range(2):
        page.reload()
        assert states(page) == ["edited", "rejected", "waiting", "added"]
    with page.expect_download() as download:
        page.get_by_role("button", name="Save them as a file").click()
    rest = json.loads(download.value.path().read_text())
    assert (rest["report_id"], [made["id"] for made in rest["observations"]]) == (
        "old1",
        ["at11obs"],
    )
    after = save_and_apply(page, tmp_path)
    assert (after.observations[0].note, after.observations[3].distance) == ("fine", 9)
    assert after.pictures[picture_key(2)].complete


def test_a_draft_made_in_a_released_page_outlives_the_upgrade(page, tmp_path):
    day = shutil.copytree(ROOT / "tests/formats/v1/day", tmp_path / "day")
    page.goto((day / "reports/0412/report.html").as_uri())
    page.locator("#observations tbody tr").nth(1).get_by_role("button", name="Reject").click()
    review(day / "applied.review.json", day / "reports")
    page.reload()
    expect(page.locator("#save-state")).to_have_text("1 change not saved")
    after = save_and_apply(page, tmp_path)
    assert [made.review for made in after.observations] == ["edited", "rejected", "added"]
