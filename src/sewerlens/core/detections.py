"""What was found in one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with one row per defect, best score first.

    Attributes:
        xyxy: [N, 4] corners in pixels of the upright image.
        scores: [N] from 0 to 1. A score is a confidence, not a severity.
        class_ids: [N] positions in the model's class list.
        labels: N class names.
        codes: N EN 13508-2 main codes; empty for a class that has none.
        image_size: Width and height of the upright image.
        model_id: The bundle that answered.
    """

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    class_ids: NDArray[np.int32]
    labels: tuple[str, ...]
    codes: tuple[str, ...]
    image_size: tuple[int, int]
    model_id: str = ""

    def __post_init__(self) -> None:
        count = len(self.scores)
        if self.xyxy.shape != (count, 4):
            raise ValueError(f"xyxy has shape {self.xyxy.shape}, not ({count}, 4)")
        for name in ("class_ids", "labels", "codes"):
            if len(getattr(self, name)) != count:
                raise ValueError(f"{name} has {len(getattr(self, name))} rows, not {count}")

    def __len__(self) -> int:
        return len(self.scores)

    def to_dict(self) -> dict[str, Any]:
        """The image's size and its detections, as `detect --json` prints them."""
        rows = zip(self.labels, self.codes, self.scores.tolist(), self.xyxy.tolist(), strict=True)
        return {
            "width": self.image_size[0],
            "height": self.image_size[1],
            "detections": [
                {
                    "label": label,
                    "code": code,
                    "score": round(score, 4),
                    "box": [round(corner, 1) for corner in box],
                }
                for label, code, score, box in rows
            ],
        }
