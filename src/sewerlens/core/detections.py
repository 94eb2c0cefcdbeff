"""What was found in one image."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import UsageError
from sewerlens.core.images import ImageFile, ImageSource, to_pil, to_pixels
from sewerlens.core.rows import Rows, positions


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with one row per defect or feature, best score first.

    Attributes:
        xyxy: [N, 4] corners in pixels of the upright image.
        scores: [N] from 0 to 1. A score is a confidence, not a severity.
        class_ids: [N] positions in the model's class list.
        labels: N class names.
        codes: N EN 13508-2 main codes; empty for a class that has none.
        image_size: Width and height of the upright image.
        model_id: The bundle that answered.
        kinds: N of `defect` or `feature`. All are defects unless this is given.
        features: If asked for and served, the trunk's features [rows, columns, channels], spread
            evenly over the image. Each cell has a length of 127.
    """

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    class_ids: NDArray[np.int32]
    labels: tuple[str, ...]
    codes: tuple[str, ...]
    image_size: tuple[int, int]
    model_id: str = ""
    kinds: tuple[str, ...] = ()
    features: NDArray[np.int8] | None = None

    def __post_init__(self) -> None:
        count = len(self.scores)
        if not self.kinds:
            object.__setattr__(self, "kinds", ("defect",) * count)
        if self.xyxy.shape != (count, 4):
            raise ValueError(f"xyxy has shape {self.xyxy.shape}, not ({count}, 4)")
        for name in ("class_ids", "labels", "codes", "kinds"):
            if len(getattr(self, name)) != count:
                raise ValueError(f"{name} has {len(getattr(self, name))} rows, not {count}")

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator["Detections"]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, rows: int | Rows) -> "Detections":
        """The rows chosen by position, slice or mask."""
        chosen = positions(rows, len(self))
        return replace(
            self,
            xyxy=self.xyxy[chosen],
            scores=self.scores[chosen],
            class_ids=self.class_ids[chosen],
            labels=tuple(self.labels[row] for row in chosen),
            codes=tuple(self.codes[row] for row in chosen),
            kinds=tuple(self.kinds[row] for row in chosen),
        )

    @property
    def defects(self) -> "Detections":
        """Without the features of the pipe, such as laterals, which are no findings."""
        return self[np.array([kind == "defect" for kind in self.kinds], bool)]

    def only(self, *labels: str) -> "Detections":
        """Those with one of these labels."""
        return self[np.array([label in labels for label in self.labels], bool)]

    @overload
    def draw(self, image: NDArray[Any]) -> Pixels: ...
    @overload
    def draw(self, image: ImageFile | Image.Image) -> Image.Image: ...
    def draw(self, image: ImageSource) -> Pixels | Image.Image:
        """A copy of the image with each box, label and score.

        An array gives a BGR array. A path, bytes or a PIL image gives a PIL image.
        """
        from sewerlens.core.drawing import caption_of, draw_boxes  # Fonts would slow every start.

        pixels = to_pixels(image)
        if (size := pixels.shape[1::-1]) != tuple(self.image_size):
            raise UsageError(f"the boxes are for an image of {self.image_size}, not of {size}")
        captions = map(caption_of, self.labels, self.kinds, self.scores)
        drawn = draw_boxes(pixels, zip(self.xyxy.tolist(), self.labels, captions, strict=True))
        return drawn if isinstance(image, np.ndarray) else to_pil(drawn)

    def to_records(self, **columns: object) -> list[dict[str, Any]]:
        """A flat dict of plain values for each row, as `pandas.DataFrame` and `csv` take them.

        Each starts with `columns`, such as `source="a.jpg"`.
        """
        rows, records = self.to_dict()["detections"], []
        for row, class_id in zip(rows, self.class_ids.tolist(), strict=True):
            corners = dict(zip(("x1", "y1", "x2", "y2"), row.pop("box"), strict=True))
            records.append(columns | row | corners | {"class_id": class_id})
        return records

    def to_dict(self) -> dict[str, Any]:
        """The image's size and its detections, as `detect --json` prints them."""
        rows = zip(
            self.labels,
            self.codes,
            self.kinds,
            self.scores.tolist(),
            self.xyxy.tolist(),
            strict=True,
        )
        return {
            "width": self.image_size[0],
            "height": self.image_size[1],
            "detections": [
                {
                    "label": label,
                    "code": code,
                    "kind": kind,
                    "score": round(score, 4),
                    "box": [round(corner, 1) for corner in box],
                }
                for label, code, kind, score, box in rows
            ],
        }
