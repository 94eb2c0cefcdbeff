"""Times the pages in Chromium: a key in a long review, and opening a long index."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from sewerlens.client.payload import encode_pixels
from sewerlens.rendering.pipe import Pipe
from sewerlens.survey.records import PipeFacts, Survey, picture_file, picture_key
from sewerlens.survey.report.page import write_page
from sewerlens.survey.report.pipes import INDEX, pipe_rows, write_work_list

KEY_TARGET_MS, INDEX_TARGET_MS = 100, 2000

_SIZE = (720, 576)
_LABELS = ("crack", "roots", "open_joint", "deposit", "obstacle")
# From the key's own time stamp until the next picture has been decoded and a frame is drawn.
_TIME_KEYS = """() => addEventListener("keydown", ({ timeStamp }) => {
  window.answer = byId("picture").decode().then(() => new Promise((done) =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)))));
})"""
_DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def survey_of(count: int) -> Survey:
    """A run with that many observations, each with a picture of its own."""
    extent = {"frames_inspected": count, "min_distance": 0, "max_distance": count / 4}
    extent_lists: dict[str, object] = {**extent, "counter_jumps": (), "not_inspected": ()}
    counts = {"frames_sampled": count, "frames_still": 0, "frames_spared": 0, "fault": None}
    places = [{"frame": picture_key(at), "distance": at / 4} for at in range(count)]
    return Survey.model_validate(
        {
            **dict.fromkeys(("report_id", "source", "source_digest"), "benchmark"),
            "models": [],
            "frames_per_second": 1,
            "coverage": extent_lists
            | counts
            | {"duration": count, "distance_source": "log", "unit": "m"},
            "runs": [extent_lists | {"number": 1, "start_time": 0, "end_time": count}],
            "observations": [
                {"id": f"o{at}", "number": at + 1, "label": _LABELS[at % 5], "score": 0.5, **place}
                | {"box": (100, 100, 400, 300), "start_time": at}
                for at, place in enumerate(places)
            ],
            "pictures": {
                picture_key(at): {"time": at, "image": None, "distance": at / 4, "size": _SIZE}
                for at in range(count)
            },
        }
    )


def opening_ms(tab: Page, path: Path) -> float:
    """From asking for the page until it has been drawn."""
    started = time.perf_counter()
    tab.goto(path.as_uri())
    tab.evaluate(_DRAWN)
    return 1000 * (time.perf_counter() - started)


def time_review(tab: Page, folder: Path, count: int) -> bool:
    """Decide every observation by key. Says whether the target is met."""
    survey, pixels = survey_of(count), Pipe([], _SIZE, 0).view(0).pixels
    (folder / picture_file("")).parent.mkdir(parents=True)
    for at, key in enumerate(survey.pictures):
        # No two alike, or the browser would decode only one.
        pixels[:8, :8], pixels[:8, 16:24] = at % 25 * 10, at // 25 * 10 % 256
        (folder / picture_file(key)).write_bytes(encode_pixels(pixels, 90))
    write_page(survey, folder, page := folder / "report.html")
    opened = opening_ms(tab, page)
    tab.evaluate(_TIME_KEYS)
    answers = []
    for at in range(count):
        tab.keyboard.press("ar3"[at % 3])
        answers.append(tab.evaluate("answer"))
    assert tab.inner_text("#progress-text") == f"All {count} reviewed"
    p99 = statistics.quantiles(answers, n=100, method="inclusive")[-1]
    print(
        f"review, {count} observations, {page.stat().st_size / 1e6:.0f} MB: opens in "
        f"{opened:.0f} ms; a key takes {statistics.median(answers):.0f} ms, p99 {p99:.0f}, "
        f"at most {max(answers):.0f} (target {KEY_TARGET_MS})"
    )
    return p99 <= KEY_TARGET_MS


def time_index(tab: Page, folder: Path, count: int) -> bool:
    """Open the index three times. Says whether the slowest meets the target."""
    [row] = pipe_rows(survey_of(5), "report")
    pipes = (
        PipeFacts(id=f"P-{at}", upstream_manhole=f"MH{at}", downstream_manhole=f"MH{at + 1}")
        for at in range(count)
    )
    write_work_list(folder, (row.model_copy(update={"title": p.id, "pipe": p}) for p in pipes))
    slowest = max(opening_ms(tab, folder / INDEX) for _ in range(3))
    print(f"index, {count} pipes: opens in {slowest:.0f} ms (target {INDEX_TARGET_MS})")
    return slowest <= INDEX_TARGET_MS


def main() -> None:
    """Exit 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observations", type=int, default=500)
    parser.add_argument("--pipes", type=int, default=5000)
    parser.add_argument("--browser", default=shutil.which("chromium"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=options.browser, args=flags)
        tab = browser.new_page(viewport={"width": 1280, "height": 720})
        tab.set_default_timeout(120_000)
        met = [
            time_index(tab, Path(scratch), options.pipes),
            time_review(tab, Path(scratch), options.observations),
        ]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
