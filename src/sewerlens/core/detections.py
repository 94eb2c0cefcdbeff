"""What was found in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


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

    def __getitem__(self, rows: int | slice | Sequence[int] | NDArray[Any]) -> "Detections":
        """The rows chosen by position, slice or mask."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])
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
