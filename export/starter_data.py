"""The starter's frames: where each came from, and which classes were boxed in it."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.datasets.classes import combine
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.parts import Part, with_parts
from sewerlens.datasets.read import read_dataset
from sewerlens.rendering.stills import render_stills

SIX_CLASSES = ("deformation", "obstacle", "rupture", "open_joint", "displaced_joint", "deposit")
DEFECTS = (*SIX_CLASSES, "roots", "crack", "attached_deposit", "intrusion")
_STORM_DRAIN_CLASSES = (
    *(name for name in SIX_CLASSES if name != "open_joint"),
    "crack",
    "intrusion",
)
PARTS = (
    Part("Pipeline Defect Dataset", ("0*",), SIX_CLASSES),
    Part("roots", ("roots_*",), ("roots",)),
    Part("sound pipe", ("clean_*",), DEFECTS),
    Part("storm drains", ("us_*",), _STORM_DRAIN_CLASSES),
    Part("Sewer-ML", ("dk_*", "ds_*")),
    Part("mixed", ("mx_*",)),
    Part("Swiss", ("ch_*",)),
    Part("clay pans", ("hp_*",)),
    Part("two small sets", ("cl_*", "co_*")),
    # Its ordinary joints have no boxes.
    Part("rendered", ("rendered_*",), (*DEFECTS, "lateral", "manhole")),
)
_RENDERED_FRAMES = 120
# China's CJJ 181. The other codes in that log are rare, and not among the first seven classes.
OPERATORS_CODES = {
    "PL": ("crack", "rupture"),
    "BX": ("deformation",),
    "CW": ("displaced_joint",),
    "TJ": ("open_joint",),
    "CJ": ("deposit",),
    "ZA": ("obstacle",),
    "SG": ("roots",),
}


def real_frames(data: Path) -> Dataset:
    """Both labelled sets, with each frame in its part."""
    both = combine([read_dataset(data / name) for name in ("pipe-defects", "other-pipes")])
    return with_parts(both, PARTS, Path(__file__))


def labelled_frames(data: Path, folder: Path) -> Dataset:
    """`real_frames`, and a few frames rendered into `folder` so that the demo works."""
    real = real_frames(data)
    rendered = render_stills(folder / "rendered", _RENDERED_FRAMES, real.classes, seed=1)
    splits = real.splits | {"train": real.split("train") + rendered}
    return with_parts(replace(real, splits=splits), PARTS, Path(__file__))


def base_frames(data: Path, folder: Path) -> Dataset:
    """The first set, with its sound pipe three times, its roots twice, and rendered frames."""
    real = read_dataset(data / "pipe-defects")
    train = real.split("train")
    sound = [frame for frame in train if not len(frame.class_ids)]
    roots = [frame for frame in train if real.classes.index("roots") in frame.class_ids]
    rendered = render_stills(folder / "rendered", _RENDERED_FRAMES, real.classes, seed=1)
    return replace(real, splits=real.splits | {"train": train + sound * 2 + roots + rendered})


def unlabelled_frames(data: Path, class_count: int) -> list[Frame]:
    """Frames from several of the sources, in which every class is unknown."""
    return [
        replace(Frame.unboxed(path), part="mixed", unknown=frozenset(range(class_count)))
        for path in find_files(data / "unlabelled", IMAGE_SUFFIXES)
    ]


def tagged_defective(data: Path, frames: list[Frame], class_id: int) -> list[Frame]:
    """The frames, where one with a defect that has no box is tagged `class_id`."""
    with (data / "other-pipes" / "tags.csv").open() as file:
        tags = {row["file"]: set(row["tags"].split()) for row in csv.DictReader(file)}

    def marked(frame: Frame) -> Frame:
        if not tags.get(frame.path.name, set()) & {"surface_damage", "infiltration"}:
            return frame
        return replace(frame, tags=(frozenset({class_id}),))

    return list(map(marked, frames))


def coded_stills(data: Path, classes: Sequence[str]) -> list[Frame]:
    """Stills with the class that their operator logged, and no box."""
    folder = data / "coded-stills"
    with (folder / "log.csv").open() as file:
        return [
            Frame.unboxed(
                folder / row["image"],
                (frozenset(map(classes.index, OPERATORS_CODES[row["code"]])),),
                row["pipe_id"],
            )
            for row in csv.DictReader(file)
            if row["code"] in OPERATORS_CODES
        ]
