"""`report.html`: one file, with its pictures and clips inside."""

import base64
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from sewerlens.client.payload import encode_pixels
from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import CATALOGUE, meaning_of
from sewerlens.core.pipeline import in_order
from sewerlens.detection.drawing import colour_of
from sewerlens.survey.records import Survey, codes_of, picture_file
from sewerlens.survey.report.rendering import render_to

_SNAPSHOT = (768, 78)
# Standard definition decodes to this width at half scale, which takes half the time.
_FILMSTRIP = (360, 60)


def title_of(survey: Survey) -> str:
    """The pipe's id, or else the footage's name."""
    return survey.pipe.id or PureWindowsPath(survey.source).name or survey.source


def write_page(survey: Survey, folder: Path, path: Path) -> None:
    """Write the page from the frames and clips below `folder`."""
    offered = [*survey.looked_for, *(known.label for known in CATALOGUE if known.code)]
    meanings = set(map(meaning_of, offered))
    offered += [label for label in survey.codes if meaning_of(label) not in meanings]
    offered += [one.label for one in survey.observations]
    render_to(
        path,
        "report.html",
        survey=survey,
        title=title_of(survey),
        data=survey.model_dump(mode="json"),
        kinds={
            label: {"colour": colour_of(label), **codes_of(label, survey.models, survey.codes)}
            for label in offered
        },
        media=_media(survey, folder),
    )


def _media(survey: Survey, folder: Path) -> Iterator[tuple[str, str]]:
    """Each picture's and clip's element id and data URL, made a few at a time."""
    featured = {one.frame for one in survey.observations}

    def picture(key: str) -> tuple[str, str]:
        side, quality = _SNAPSHOT if key in featured else _FILMSTRIP
        side = min(side, max(survey.pictures[key].size))
        pixels = Canvas(side, side).decode((folder / picture_file(key)).read_bytes()).pixels
        return f"picture-{key}", _data_url("image/jpeg", encode_pixels(pixels, quality))

    yield from in_order(picture, survey.pictures)
    for one in survey.observations:
        if one.clip:
            yield (
                f"clip-{one.id}",
                _data_url("video/mp4", (folder / one.clip).read_bytes()),
            )


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
