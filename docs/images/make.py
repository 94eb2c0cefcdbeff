"""Makes the manual's pictures from rendered clips. It needs Chromium.

python docs/images/make.py
"""

import shutil
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
from markdown_it import MarkdownIt
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from sewerlens import Client, compare, connect, inspect
from sewerlens.core.drawing import draw_detections
from sewerlens.rendering.clip import DEMO
from sewerlens.video.reader import VideoReader

HERE = Path(__file__).resolve().parent
_JPEG_QUALITY = 72
_SHEET = """\
file,pipe_id,upstream_manhole,downstream_manhole,direction,date,diameter,material,street
0412,P-1207,MH228,MH221,downstream,2027-01-02,300,clay,Mill Lane
0413,P-1208,MH221,MH217,downstream,2027-01-02,300,clay,Mill Lane
0414,P-1209,MH217,MH204,downstream,2027-01-02,400,concrete,Station Road
0415,P-1210,MH204,MH199,downstream,2027-01-02,400,concrete,Station Road
"""


def inspect_a_day(client: Client) -> None:
    """The demo's clip, a pipe with less in it, a sound one, and a file that is no video."""
    (videos := Path("videos")).mkdir()
    DEMO.write(videos / "0412.mp4")
    brief = replace(DEMO, route=((0, 0, 0), (8, 1.6, 0)), rate=4)
    replace(brief, defects=DEMO.defects[:1], seed=1).write(videos / "0413.mp4")
    replace(brief, defects=(), seed=2).write(videos / "0414.mp4")
    (videos / "0415.mp4").write_bytes((videos / "0412.mp4").read_bytes()[:20])
    Path("sheet.csv").write_text(_SHEET)
    inspect(videos, "reports", client, surveys="sheet.csv")


def draw_approach(client: Client) -> None:
    """The roots in four frames, each with its box."""
    with VideoReader(Path("videos/0412.mp4")) as video:
        frames = [frame.pixels for frame in video.frames(2) if 1.5 <= frame.time < 3.5]
    drawn = [draw_detections(pixels, client.detect(pixels)) for pixels in frames]
    strip = Image.fromarray(np.hstack(drawn)[..., ::-1])
    strip.thumbnail((1280, 1280))
    strip.save(HERE / "approach.jpg", quality=_JPEG_QUALITY)


def compare_the_logs() -> None:
    """Those that the page on comparing shows."""
    blocks = MarkdownIt().parse((HERE.parent / "comparing.md").read_text())
    for block in blocks:
        if block.info.startswith("csv title="):
            Path(block.info.split('"')[1]).write_text(block.content)
    compare("2018.csv", "2024.csv", "changes")


def photograph(tab: Page, page: str, name: str, size: tuple[int, int], click: str = "") -> None:
    """The top of a page, after a click on the selector `click` if there is one."""
    tab.set_viewport_size({"width": size[0], "height": size[1]})
    tab.goto(Path(page).resolve().as_uri())
    if click:
        tab.click(click)
    tab.evaluate("Promise.allSettled([...document.images].map(image => image.decode()))")
    tab.screenshot(path=HERE / name, quality=_JPEG_QUALITY if name.endswith(".jpg") else None)


def main() -> None:
    """Everything but the pictures is made in a temporary folder."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        with connect() as client:
            inspect_a_day(client)
            draw_approach(client)
        compare_the_logs()
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            report = "reports/0412/report.html"
            photograph(tab, report, "review.jpg", (1280, 720))
            photograph(tab, report, "report.jpg", (1100, 720), click="#show-report")
            photograph(tab, "reports/index.html", "work-list.png", (1200, 510))
            photograph(tab, "changes/comparison.html", "comparison.png", (1000, 640))


if __name__ == "__main__":
    main()
