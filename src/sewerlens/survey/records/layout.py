"""The names of a report's files, below its folder."""

from pathlib import Path

from natsort import natsorted

REPORT_FILES = "report_files"

# The four records.
SCAN = f"{REPORT_FILES}/scan.json.gz"
TRACKED = f"{REPORT_FILES}/tracked.json"
PIPE_FACTS = "pipe_facts.json"
REVIEWS = "reviews"

# What is made from them.
OBSERVATIONS = "observations.json"
REPORT = "report.html"
OBSERVATIONS_CSV = "observations.csv"
DISTANCES = "distances.csv"
ANNOTATED_VIDEO = "annotated.mp4"

EARLIER = "earlier"


def picture_key(time: float) -> str:
    """Names the frame at that time."""
    return f"{round(time * 1000):09}"


def picture_time(key: str) -> float:
    """The time of the frame with that name."""
    return int(key) / 1000


def picture_file(key: str) -> str:
    """Where a picture is kept, without boxes."""
    return f"{REPORT_FILES}/frames/{key}.jpg"


def report_folders(path: Path) -> list[Path]:
    """The folder itself if it is a report, or else the reports in it."""
    if (path / OBSERVATIONS).is_file():
        return [path]
    return natsorted(found.parent for found in path.glob(f"[!.]*/{OBSERVATIONS}"))
