"""The names of a report's files, below its folder."""

from pathlib import Path

from natsort import natsorted

REPORT_FILES = "report_files"

# The four records.
SCAN = f"{REPORT_FILES}/scan.json.gz"
TRACKED = f"{REPORT_FILES}/tracked.json"
PIPE_FACTS = "pipe_facts.json"
REVIEWS = "reviews"
# Only a report that was given logs, or whose captions were read, has this one.
OPERATOR_LOG = f"{REPORT_FILES}/operator_log.json"

# What is made from them.
OBSERVATIONS = "observations.json"
REPORT = "report.html"
OBSERVATIONS_CSV = "observations.csv"
DISTANCES = "distances.csv"
ANNOTATED_VIDEO = "annotated.mp4"

EARLIER = "earlier"
# Up to 0.3, `review` kept training frames here. They are no footage.
REVIEWED_DATASET = "reviewed_dataset"


def picture_key(time: float) -> str:
    """Names the frame at that time."""
    return f"{round(time * 1000):09}"


def picture_time(key: str) -> float:
    """The time of the frame with that name."""
    return int(key) / 1000


def picture_file(key: str) -> str:
    """Where a picture is kept, without boxes."""
    return f"{REPORT_FILES}/frames/{key}.jpg"


def snapshot_file(observation_id: str) -> str:
    """Where an observation's picture is kept with its box."""
    return f"{REPORT_FILES}/snapshots/{observation_id}.jpg"


def clip_files(observation_id: str, frame: str) -> tuple[str, str]:
    """Where an observation's clip around that picture is kept, and where format 1 kept it."""
    clips = f"{REPORT_FILES}/clips"
    return f"{clips}/{observation_id}-{frame}.mp4", f"{clips}/{observation_id}.mp4"


def earlier_tracking(report_id: str) -> str:
    """Where the machine's observations are kept once a new threshold or model has replaced them."""
    return f"{REPORT_FILES}/tracked-{report_id}.json"


def report_folders(path: Path) -> list[Path]:
    """The folder itself if it is a report, or else the reports in it."""
    if (path / OBSERVATIONS).is_file():
        return [path]
    return natsorted(found.parent for found in path.glob(f"[!.]*/{OBSERVATIONS}"))
