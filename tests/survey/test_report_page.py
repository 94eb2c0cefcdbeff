"""The report as a client gets it: mailed, previewed without scripts, or printed."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from sewerlens.survey.records import PipeFacts, Stretch
from support.commands import csv_rows
from support.reports import HOSTILE, found, save_and_apply, survey_of, type_in, write_report


@pytest.fixture
def preview(page):
    """A tab that runs no scripts."""
    options = {"java_script_enabled": False, "viewport": page.viewport_size}
    with page.context.browser.new_context(**options) as context:
        yield context.new_page()


def test_the_page_works_alone_and_offline(page, report, tmp_path):
    page.context.set_offline(True)
    page.goto(shutil.copy(report / "report.html", tmp_path / "mailed.html").as_uri())
    page.wait_for_function("() => byId('picture').naturalWidth == 384")
    page.keyboard.press("Space")
    page.wait_for_function("() => byId('clip').currentTime > 0.2")
    assert 2 < page.locator("#clip").evaluate("video => video.duration") < 5


def test_scripts_show_what_the_applied_report_says_without_them(page, preview, tmp_path):
    observations = [found(1, distance=14), found(4, "open_joint"), found(6), found(7, "roots")]
    survey = survey_of(observations, [13, 14, 15, *range(3, 12)], jumps=[3])
    page.goto(address := write_report(tmp_path, survey))
    type_in(page, "l", "crack")
    for name, letter in {"char_1": "C", "char_2": "B", "pacp_grade": "4"}.items():
        page.select_option(f"[name={name}]", letter)
    for name, text in {"quantity_1": "2,5", "end_distance": "14.8", "note": HOSTILE}.items():
        page.fill(f"[name={name}]", text)
    page.check("[name=at_joint]")
    page.click("#accept")
    page.keyboard.type("ran.5")
    page.click("#show-report")
    save_and_apply(page, tmp_path)

    preview.goto(address)
    expect(preview.locator(".headline")).to_have_text("3 defects, 1 feature. 1 not yet reviewed.")
    expect(preview.locator(".rows tr").first).to_contain_text(
        f"crack open fracture, around the pipe, 2.5 mm, at a joint{HOSTILE}"
    )
    rows = csv_rows(tmp_path / "observations.csv")
    expect(preview.locator(".rows tr:visible a")).to_have_text([row["number"] for row in rows])
    expect(preview.locator(".rows tr:visible [data-text=time]")).to_have_text(
        [f"0:{float(row['time']):02.0f}" for row in rows]
    )
    assert [row["number"] for row in rows] == ["1", "3", "4", "5"]
    cells = ".rows tr:visible td:not([data-text=grade])"  # Only Python works out classes.
    for part in (".headline", ".counts", cells, ".card:visible :is(h3, p)"):
        scripted, plain = (
            [text.split() for text in tab.locator(part).all_inner_texts()]
            for tab in (page, preview)
        )
        assert scripted == plain
    for part in ("#document .mark:visible", ".card .box:visible", ".card img:visible"):
        scripted, plain = (
            [round(node.bounding_box()["x"]) for node in tab.locator(part).all()]
            for tab in (page, preview)
        )
        assert scripted == plain != []
    preview.click("#document .mark:text('4')")
    expect(preview.locator(".card:target h3")).to_contain_text("4. roots")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")
def test_every_printed_sheet_has_the_pipe_and_headings_and_nothing_rejected(page, tmp_path):
    observations = [found(0, "crack", note="only a shadow"), *map(found, range(1, 50))]
    page.goto(write_report(tmp_path, survey_of(observations, range(50))))
    page.keyboard.press("r")
    page.fill("#search", "a filter is no part of the print")
    page.pdf(path=tmp_path / "a.pdf", format="A4", display_header_footer=True)
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "a.pdf", "-"], text=True)
    sheets = text.split("\f")[:-1]
    with_rows = [sheet for sheet in sheets if re.search(r"obstacle +BBE +OB", sheet)]
    with_cards = [sheet for sheet in sheets if re.search(r"\d\. obstacle", sheet)]
    assert min(len(with_rows), len(with_cards)) > 1
    assert all("P-1207" in sheet for sheet in sheets)
    assert all("Distance" in sheet for sheet in with_rows)
    assert all("Pictures" in sheet for sheet in with_cards)
    assert not re.search("shadow|1. crack BAB|Accept|Save|file:|report.html", text)
    assert "/home/inspector" not in page.content()


def test_each_run_says_what_was_not_looked_at(page, tmp_path):
    dark = Stretch(reason="too dark", start_time=7, end_time=9, start_distance=1, end_distance=3)
    first = {"end_time": 6, "pipe": PipeFacts(id=HOSTILE), "reference": "too_short"}
    second = {"start_time": 6, "not_inspected": [dark], "pipe": PipeFacts(id="P-2", length=40)}
    survey = survey_of([], [*range(6), *range(6)], runs=(first, second))
    page.goto(write_report(tmp_path, survey, index="../index.html"))
    expect(page.locator("h1")).to_have_text([HOSTILE, "P-2"])
    expect(page.locator(".headline")).to_have_text(
        ["No defect found.", "No defect found in the part that was inspected."]
    )
    expect(page.locator("#run-1")).to_contain_text("Looked for: obstacle, open joint")
    expect(page.locator("#run-1")).to_contain_text("not checked for unusual stretches")
    expect(page.locator("#run-2 .gap")).to_have_count(2)
    expect(page.locator("#run-2")).to_contain_text("35.0 m less than the pipe's length")
    expect(page.get_by_role("link", name="All pipes")).to_have_attribute("href", "../index.html")

    page.click("#show-review")
    page.locator("#scrub").fill("10")
    page.keyboard.type("n4")
    expect(page.locator("#pipe-title")).to_have_text("P-2")
    assert [(made.run, made.distance) for made in save_and_apply(page, tmp_path).findings] == [
        (2, 4)
    ]
