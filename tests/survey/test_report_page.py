import json
import shutil

from playwright.sync_api import expect

from sewerlens import Settings, inspect, review
from sewerlens.datasets.yolo import read_yolo
from sewerlens.survey.records import PipeFacts, Survey
from support.commands import csv_rows, sewerlens

HOSTILE = "</script><img src=x onerror=throw(1)> =A1"


def labels(page):
    return page.locator("#observations tbody td:nth-child(3)")


def row(page, number):
    return page.locator("#observations tbody tr").nth(number)


def drag(page, start, end):
    area = page.locator("#editor-picture svg").bounding_box()
    for (x, y), action in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"])
        action()


def save(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path


def test_the_page_works_alone_and_offline(page, report, tmp_path):
    page.context.set_offline(True)
    page.goto(shutil.copy(report / "report.html", tmp_path / "mailed.html").as_uri())
    expect(page.locator("#headline")).to_have_text("2 observations, 2 not yet reviewed.")
    expect(page.locator("#nothing")).to_be_hidden()
    first, second = (mark.bounding_box()["x"] for mark in page.locator("#strip .mark").all())
    assert first < second
    assert (
        page.locator(".card img").evaluate_all("all => all.map(one => one.naturalWidth)")
        == [384] * 2
    )
    page.get_by_role("button", name="Video").first.click()
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.2")
    assert 2 < page.locator("video").evaluate("video => video.duration") < 5


def test_the_table_sorts_and_filters(page, report):
    page.goto((report / "report.html").as_uri())
    for _ in range(2):
        page.get_by_role("button", name="Distance").click()
    expect(labels(page)).to_have_text(["open joint", "obstacle"])
    page.select_option("#filter-label", "obstacle")
    expect(labels(page)).to_have_text(["obstacle"])
    expect(page.locator("#filtered")).to_have_text("Filtered: showing 1 of 2.")
    page.select_option("#filter-label", "")
    page.fill("#filter-text", "baj")
    expect(labels(page)).to_have_text(["open joint"])


def test_print_has_the_content_and_no_controls(page, report):
    page.goto((report / "report.html").as_uri())
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less the margins.
    for shown in ("#strip", "#observations", ".card img", "#models"):
        expect(page.locator(shown).first).to_be_visible()
    expect(page.locator(".actions button:visible, #save:visible")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 688


def test_nothing_found_names_the_classes_and_text_stays_text(page, client, short_video, tmp_path):
    inspect(short_video, tmp_path, client, Settings(min_score=1, pipe=PipeFacts(id=HOSTILE)))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#nothing")).to_be_visible()
    expect(page.locator("#summary")).to_contain_text("Looked for: deformation, obstacle, rupture")


def test_a_review_survives_a_reload_and_becomes_outputs_and_a_dataset(page, report, tmp_path):
    page.goto((report / "report.html").as_uri())
    row(page, 1).get_by_role("button", name="Reject").click()
    row(page, 0).get_by_role("button", name="Edit").click()
    for name, value in {
        "label": "Deposit",
        "distance": "0.95",
        "clock_from": "5",
        "clock_to": "7",
    }.items():
        page.fill(f"[name={name}]", value)
    drag(page, (0.25, 0.5), (0.75, 0.875))
    page.check("[name=complete]")
    page.get_by_role("button", name="Apply").click()
    page.click("#add")
    page.locator("#scrub").fill("19")
    page.fill("[name=label]", HOSTILE)
    drag(page, (0.5, 0.5), (0.25, 0.25))
    page.check("[name=complete]")
    page.get_by_role("button", name="Apply").click()

    page.reload()
    states = page.locator("#observations tbody td:nth-child(9)")
    expect(states).to_have_text(["edited", "rejected", "added"])
    (tmp_path / "downloads").mkdir()
    done = sewerlens(
        "review", save(page, tmp_path / "downloads/a.json"), cwd=tmp_path / "downloads"
    )
    assert done.returncode == 0, done.stderr

    edited, rejected, added = Survey.load(report).observations
    assert (edited.label, edited.code, edited.distance, edited.clock_to) == (
        "deposit",
        "BBC",
        0.95,
        7,
    )
    assert (edited.box, edited.detected.label) == ((96, 144, 288, 252), "obstacle")
    assert (rejected.review, added.label, added.start_time) == ("rejected", HOSTILE, 9.5)
    assert [one["review"] for one in csv_rows(report / "observations.csv")] == ["edited", "added"]
    dataset = read_yolo(report / "reviewed_dataset")
    [train], [val] = dataset.split("train"), dataset.split("val")
    assert [dataset.classes[one.class_ids.item()] for one in (train, val)] == ["deposit", HOSTILE]
    assert val.xyxy.tolist() == [[0.25, 0.25, 0.5, 0.5]]

    page.reload()
    expect(labels(page)).to_have_text(["deposit", "open joint", HOSTILE])
    row(page, 1).get_by_role("button", name="Accept").click()
    second = save(page, tmp_path / "downloads/b.json")
    assert len(json.loads(second.read_text())["observations"]) == 1
    assert [one.review for one in review(second).survey.observations] == [
        "edited",
        "accepted",
        "added",
    ]


def test_a_decision_changed_after_saving_outlives_the_applying(page, report, tmp_path):
    page.goto((report / "report.html").as_uri())
    row(page, 0).get_by_role("button", name="Accept").click()
    saved = save(page, tmp_path / "a.json")
    row(page, 0).get_by_role("button", name="Reject").click()
    review(saved)
    page.reload()
    expect(row(page, 0)).to_contain_text("rejected")
    expect(page.locator("#save-state")).to_contain_text("1 change kept in this browser")
