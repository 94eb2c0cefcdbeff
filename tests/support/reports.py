"""Reports made from records, with no video or server, and a reviewer's hands for their pages."""

import itertools

import numpy as np
from playwright.sync_api import expect

from sewerlens import review
from sewerlens.core.versioned import write_versioned
from sewerlens.survey.records import (
    Coverage,
    ModelUsed,
    Observation,
    Picture,
    PipeFacts,
    Run,
    Survey,
    codes_of,
    picture_file,
    picture_key,
)
from sewerlens.survey.report.folder import ReportFolder
from support.pictures import encode

HOSTILE = "</script><img src=x onerror=throw(1)> =A1"
SOURCE = "/home/inspector/videos/0412.mp4"
SIZE = (160, 120)
CLASSES = {"obstacle": "BBE", "open_joint": "BAJ", "roots": "BBA", "crack": "BAB", "lateral": "BCA"}
MODEL = ModelUsed(
    name="pipes",
    model_id="m1",
    precision="int8",
    classes=CLASSES,
    kinds={"lateral": "feature"},
    min_score=0.3,
    licence="CC0-1.0",
)
_saved = itertools.count()


def found(time, label="obstacle", **fields):
    """An observation whose picture is at `time`, which is also its usual distance."""
    usual = {
        "id": f"at{time}{label[:3]}",
        "score": 0.8,
        "model_id": "m1",
        "start_time": max(0, time - 1),
        "end_time": time,
        "distance": time,
        "unit": "m",
        "frame": picture_key(time),
        "box": (40, 30, 80, 60),
    }
    return Observation(label=label, **usual | codes_of(label, (MODEL,), {}) | fields)


def survey_of(observations, counter=range(12), runs=({},), jumps=(), **fields):
    """A picture for each second of the `counter`. `runs` are what differs from one whole run."""
    extent = {
        "frames_inspected": len(counter),
        "min_distance": min(counter),
        "max_distance": max(counter),
        "counter_jumps": jumps,
        "not_inspected": (),
    }
    whole = {"start_time": 0, "end_time": len(counter), "pipe": PipeFacts(id="P-1207"), **extent}
    coverage = Coverage(
        **extent,
        duration=len(counter),
        frames_sampled=len(counter),
        frames_still=0,
        frames_spared=0,
        distance_source="counter",
        unit="m",
        fault=None,
    )
    usual = {
        "report_id": "report1",
        "source": SOURCE,
        "source_digest": "footage1",
        "models": [MODEL],
        "frames_per_second": 1,
        "coverage": coverage,
        "runs": [Run(number=at, **whole | run) for at, run in enumerate(runs, start=1)],
        "observations": observations,
        "pictures": {
            picture_key(time): Picture(time=time, image=None, distance=distance, size=SIZE)
            for time, distance in enumerate(counter)
        },
    }
    return Survey(**usual | fields)


def write_report(folder, survey, index=None):
    """Gives the page's address."""
    jpeg = encode(np.full((*SIZE[::-1], 3), (70, 80, 200), np.uint8))
    (folder / picture_file("")).parent.mkdir(parents=True, exist_ok=True)
    for key in survey.pictures:
        (folder / picture_file(key)).write_bytes(jpeg)
    write_versioned(survey, folder / "observations.json")
    ReportFolder(folder).refresh(index)
    return (folder / "report.html").as_uri()


def states(page):
    """Each listed observation's review, in the list's order."""
    return page.locator("#list li").evaluate_all("rows => rows.map(row => row.dataset.review)")


def expect_current(page, number):
    expect(page.locator("#subject h2")).to_have_text(f"No. {number}")


def type_in(page, key, text):
    """Go to a field by its key, and type there."""
    page.keyboard.press(key)
    page.keyboard.type(f"{text}\n")


def drag(page, start, end):
    """Between two places in the picture, given as shares of its sides."""
    area = page.locator("#frame").bounding_box()
    for (x, y), action in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"])
        action()


def save(page, folder, reviewer="Ann"):
    page.fill("#reviewer", reviewer)
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / "downloads" / f"{next(_saved)}.json")
    return path


def save_and_apply(page, folder, reviewer="Ann"):
    return review(save(page, folder, reviewer)).survey
