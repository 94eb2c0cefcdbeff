"""The files that people and programs read, made from a survey and its pictures."""

from collections.abc import Iterable
from pathlib import Path

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels, decode
from sewerlens.core.drawing import draw_boxes
from sewerlens.core.pipeline import in_order
from sewerlens.core.spreadsheet import write_csv
from sewerlens.core.versioned import write_versioned
from sewerlens.survey.distance.sources import Distances
from sewerlens.survey.records import Observation, Survey, picture_file
from sewerlens.survey.records.layout import OBSERVATIONS, OBSERVATIONS_CSV, REPORT
from sewerlens.survey.report.page import write_page
from sewerlens.survey.report.spreadsheet import COLUMNS, observation_rows
from sewerlens.survey.scan.stored import Scan

_SNAPSHOT_QUALITY = 88


def write_report(
    survey: Survey,
    folder: Path,
    target: Path,
    index: str | None = None,
    drawn: Iterable[Observation] = (),
) -> None:
    """Write the snapshots, the page and the tables into `target`.

    Args:
        survey: What they show.
        folder: Holds the pictures and clips.
        target: A folder.
        index: The link to the index, if there is one.
        drawn: The observations whose snapshots are in `folder`, and need not be drawn again.
    """
    done = {_drawing(found) for found in drawn if (folder / str(found.snapshot)).exists()}

    def draw(observation: Observation) -> None:
        pixels = draw_snapshot(observation, folder)
        path = target / str(observation.snapshot)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_pixels(pixels, _SNAPSHOT_QUALITY))

    wanted = (found for found in survey.observations if found.snapshot)
    list(in_order(draw, (found for found in wanted if _drawing(found) not in done)))
    write_page(survey, folder, target / REPORT, index)
    write_csv(target / OBSERVATIONS_CSV, COLUMNS, observation_rows(survey, ""))
    write_versioned(survey, target / OBSERVATIONS)


def draw_snapshot(observation: Observation, folder: Path) -> Pixels:
    """Its picture, from the report in `folder`, with its box."""
    pixels = decode((folder / picture_file(str(observation.frame))).read_bytes()).pixels
    if observation.box:
        pixels = draw_boxes(pixels, [(observation.box, observation.label, observation.label)])
    return pixels


def write_distances(scan: Scan, distances: Distances, path: Path) -> None:
    """A row for each second, or each still."""
    rows = ((*scan.moment(time), distance) for time, distance in distances.rows.items())
    write_csv(
        path,
        ("time", "distance", "unit", "image"),
        ((time, distance, distances.odometer.unit, image) for time, image, distance in rows),
    )


def _drawing(observation: Observation) -> tuple[object, ...]:
    return observation.snapshot, observation.frame, observation.box, observation.label
