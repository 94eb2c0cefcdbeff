"""Turns a run's examples into picture files, without near-copies and without text."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Array
from sewerlens.datasets.copies import find_copies
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import load_image
from sewerlens.survey.distance.ocr import Region
from sewerlens.survey.harvest.examples import Example
from sewerlens.survey.harvest.masking import mask_of, painted_out, text_regions
from sewerlens.survey.records import Survey, picture_file, picture_time

_JPEG_QUALITY = 95
_MOST_HIDDEN_OF_PICTURE, _MOST_HIDDEN_OF_BOX = 1 / 3, 1 / 2


def without_copies(examples: Sequence[Example], report: Path) -> list[Example]:
    """Of two pictures that look alike and have the same labels, the earlier one stays."""
    frames = [Frame.unboxed(report / picture_file(example.key)) for example in examples]
    dropped = set()
    for first, second in sorted(find_copies(frames) if len(frames) > 1 else ()):
        if first not in dropped and set(examples[first].labels) == set(examples[second].labels):
            dropped.add(second)
    return [example for at, example in enumerate(examples) if at not in dropped]


def masked_jpegs(
    examples: Sequence[Example], survey: Survey, report: Path
) -> Iterator[tuple[Example, bytes]]:
    """Each example that its captions leave enough of.

    A patch where a caption was would give the answer away too. So the sound pictures get the
    patches of the others, in turn.
    """
    captions: list[list[Region]] = []
    turns = itertools.count()
    for example in sorted(examples, key=lambda example: not example.labels):
        pixels = load_image(report / picture_file(example.key)).pixels
        scale = np.tile(np.divide(pixels.shape[1::-1], survey.pictures[example.key].size), 2)
        regions = text_regions(pixels)
        if survey.operator_log:
            known = survey.operator_log.caption_regions(picture_time(example.key))
            regions += [tuple((scale * region).round().astype(int).tolist()) for region in known]
        borrowed = captions[next(turns) % len(captions)] if captions and not example.labels else []
        mask = mask_of([*regions, *borrowed], pixels)
        hidden = (_share_in(scale * box, mask) for _, box in example.boxes)
        if mask.mean() <= _MOST_HIDDEN_OF_PICTURE and max(hidden, default=0) <= _MOST_HIDDEN_OF_BOX:
            if example.labels:
                captions.append(regions)
            yield example, encode_pixels(painted_out(pixels, mask), _JPEG_QUALITY)


def _share_in(box: Array, mask: Array) -> float:
    x1, y1, x2, y2 = box.clip(0).astype(int).tolist()
    inside = mask[y1 : y2 + 1, x1 : x2 + 1]
    return float(inside.mean()) if inside.size else 0
