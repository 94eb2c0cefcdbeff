import pytest
from playwright.sync_api import expect

from sewerlens.survey.records import PipeFacts, Stretch
from sewerlens.survey.report.pipes import failed_row, missing_row, pipe_rows, write_work_list
from support.commands import csv_rows
from support.reports import HOSTILE, SOURCE, found, survey_of

ORDER = ["P-2", "P-3", "P-10", "P-11", "cracked", "silted", HOSTILE]


def rows_of(name, observations=(), length=None, **run):
    pipe = PipeFacts(id=name, length=length, direction="upstream")
    return pipe_rows(survey_of(observations, runs=[{"pipe": pipe, **run}]), "a #1")


@pytest.fixture
def out(tmp_path):
    lost = Stretch(reason="the file is cut short", start_time=12, end_time=300, start_distance=11)
    rows = [
        *rows_of(HOSTILE, [found(1, "lateral", kind="feature", review="accepted")]),
        *rows_of("silted", [found(time, "deposit") for time in range(9)], length=12),
        *rows_of("cracked", [found(1), found(2, "crack"), found(3, "rupture", review="rejected")]),
        *rows_of("P-11", length=50),
        *rows_of("P-10", end_time=300, not_inspected=[lost]),
        missing_row("0413.mp4", PipeFacts(id="P-3", length=30)),
        failed_row(SOURCE, PipeFacts(id="P-2"), f"{SOURCE}: not a video"),
    ]
    write_work_list(tmp_path, rows)
    return tmp_path


def test_what_was_not_seen_comes_first_and_then_the_worst_kind(out):
    rows = csv_rows(out / "pipes.csv")
    assert [row["pipe_id"] for row in rows] == ORDER
    names = ("status", "inspected_share", "inspected_length", "pipe_length", "defects")
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("not inspected", "0", "", "", ""),
        ("no video", "0", "", "30.0", ""),
        ("in part", "0.04", "11.0", "", "0"),
        ("in part", "1.0", "11.0", "50.0", "0"),
        ("inspected", "1.0", "11.0", "", "2"),
        ("inspected", "1.0", "11.0", "12.0", "9"),
        ("inspected", "1.0", "11.0", "", "0"),
    ]
    assert (rows[0]["why"], rows[2]["why"]) == ("not a video", "the file is cut short")
    assert (rows[4]["worst_defect"], rows[4]["waiting"]) == ("crack", "2")


def test_the_page_sorts_and_filters(out, page):
    page.goto((out / "index.html").as_uri())
    pipes = page.locator("#pipes tbody td:first-child")
    expect(pipes).to_have_text(ORDER)
    expect(page.locator("tr", has_text="P-10")).to_contain_text("In part: 4% of the footage")
    expect(page.locator("tr", has_text="P-11")).to_contain_text("11.0 of 50.0 m")
    expect(page.get_by_role("link", name="P-10")).to_have_attribute("href", "a%20%231/report.html")
    page.get_by_role("button", name="Review").click()
    expect(pipes.first).to_have_text("silted")
    page.select_option("#filter", "sound")
    expect(pipes).to_have_text([HOSTILE])
    page.select_option("#filter", "incomplete")
    for _ in range(2):
        page.get_by_role("button", name="Pipe").click()
    expect(pipes).to_have_text(ORDER[3::-1])
    page.fill("#search", "0413")
    expect(pipes).to_have_text(["P-3"])


def test_a_long_list_is_searched_whole(tmp_path, page):
    write_work_list(tmp_path, [missing_row("a", PipeFacts(id=f"P-{at}")) for at in range(230)])
    page.goto((tmp_path / "index.html").as_uri())
    shown = page.locator("#pipes tbody tr:visible")
    expect(shown).to_have_count(200)
    page.fill("#search", "p-229")
    expect(shown).to_have_count(1)
    page.fill("#search", "")
    page.click("#more")
    expect(shown).to_have_count(230)
