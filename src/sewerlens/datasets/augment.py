"""S-BIRD's offline preprocessing and augmentation (its section 4.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from sewerlens.core.canvas import Canvas
from sewerlens.core.decoding import Array
from sewerlens.core.drafts import draft_folder
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.loading import OnProgress, for_each, load_frame, unseen
from sewerlens.datasets.names import AUGMENTED
from sewerlens.datasets.read import read_dataset
from sewerlens.datasets.write import Format, check_new, flat_stems, write_dataset

_JPEG_QUALITY = 95


@dataclass(frozen=True)
class Expansion:
    """The defaults are the paper's.

    Attributes:
        size: Every frame is stretched to this square.
        copies: How many training frames each becomes. The first is only stretched.
        grey: The chance of losing colour.
        noise: The share of pixels that turn black or white.
        exposure: The most that brightness is scaled by, either way.
        cutouts: Black squares in each frame, whose side is `cutout_size` of the frame's.
        mosaic: Whether each further copy joins four frames.
    """

    size: int = 416
    copies: int = 3
    grey: float = 0.25
    noise: float = 0.05
    exposure: float = 0.25
    cutouts: int = 3
    cutout_size: float = 0.1
    mosaic: bool = True


S_BIRD = Expansion()


def augment_dataset(
    dataset: Dataset,
    out: Path,
    expansion: Expansion = S_BIRD,
    seed: int = 0,
    to: Format = "yolo",
    on_progress: OnProgress = unseen,
) -> Dataset:
    """Write a dataset to the new folder `out`, and return it.

    Every frame is turned upright and stretched. Only the train split is augmented.
    """
    check_new(out, dataset)
    train = dataset.split("train")
    frames = dataset.placed_frames()
    jobs = [
        (split, frame, stem, copy)
        for (split, frame), stem in zip(frames, flat_stems(dataset.frames), strict=True)
        for copy in range(expansion.copies if split == "train" else 1)
    ]
    with draft_folder(out.parent, out) as scratch:

        def make(number: int) -> Frame:
            _, frame, stem, copy = jobs[number]
            rng = np.random.default_rng((seed, number))
            if not copy:
                pixels = _stretch(frame, expansion.size, expansion.size)
            elif expansion.mosaic:
                others = (train[at] for at in rng.integers(len(train), size=3))
                pixels, frame = _mosaic([frame, *others], expansion, rng)
            else:
                pixels = _distort(_stretch(frame, expansion.size, expansion.size), expansion, rng)
            path = scratch / (f"{stem}{AUGMENTED}{copy}.jpg" if copy else f"{stem}.jpg")
            encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            path.write_bytes(encoded.tobytes())
            return replace(frame, path=path)

        splits: dict[str, list[Frame]] = {}
        for job, made in zip(jobs, for_each(range(len(jobs)), make, on_progress), strict=True):
            splits.setdefault(job[0], []).append(made)
        notes = write_dataset(replace(dataset, splits=splits), out, to)
    return replace(read_dataset(out, None), notes=notes)


def _stretch(frame: Frame, width: int, height: int) -> Array:
    return load_frame(frame, Canvas(width, height, "stretch")).pixels


def _mosaic(
    frames: Sequence[Frame], expansion: Expansion, rng: np.random.Generator
) -> tuple[Array, Frame]:
    """Four whole frames around a random point, so that no box is cut."""
    size = expansion.size
    x, y = (size * rng.uniform(0.3, 0.7, 2)).astype(int).tolist()
    tiles = np.array([(0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size)])
    pixels, boxes = np.empty((size, size, 3), np.uint8), []
    for frame, (x1, y1, x2, y2) in zip(frames, rng.permutation(tiles).tolist(), strict=True):
        pixels[y1:y2, x1:x2] = _distort(_stretch(frame, x2 - x1, y2 - y1), expansion, rng)
        boxes.append((frame.xyxy_in(x2 - x1, y2 - y1) + np.array((x1, y1) * 2, np.float32)) / size)
    class_ids = np.concatenate([frame.class_ids for frame in frames])
    kinds = np.concatenate([frame.kinds for frame in frames])
    unknown = frozenset.union(*(frame.unknown for frame in frames))
    tags = tuple(dict.fromkeys(tag for frame in frames for tag in frame.tags))
    xyxy = np.concatenate(boxes)
    return pixels, Frame(frames[0].path, xyxy, class_ids, kinds, frames[0].part, unknown, tags)


def _distort(pixels: Array, expansion: Expansion, rng: np.random.Generator) -> Array:
    if rng.random() < expansion.grey:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    pixels = cv2.convertScaleAbs(pixels, alpha=1 + rng.uniform(-1, 1) * expansion.exposure)
    draws = rng.random(pixels.shape[:2], np.float32)
    pixels[draws < expansion.noise] = 255
    pixels[draws < expansion.noise / 2] = 0
    sides = np.array(pixels.shape[:2])
    height, width = cutout = np.round(sides * expansion.cutout_size).astype(int)
    for top, left in rng.integers(sides - cutout + 1, size=(expansion.cutouts, 2)):
        pixels[top : top + height, left : left + width] = 0
    return pixels
