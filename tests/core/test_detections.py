import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sewerlens import Detections
from sewerlens.core.drawing import colour_of
from sewerlens.core.errors import UsageError
from support.pictures import encode

FOUND = Detections(
    xyxy=np.array([[10, 40, 60, 90], [100, 50, 150, 110]], np.float32),
    scores=np.array([0.9, 0.3], np.float32),
    class_ids=np.array([4, 7], np.int32),
    labels=("roots", "lateral"),
    codes=("BBA", "BCA"),
    image_size=(160, 120),
    kinds=("defect", "feature"),
)


def test_rows_are_picked_as_in_numpy():
    assert FOUND[FOUND.scores < 0.5].labels == FOUND.only("lateral", "rat").labels == ("lateral",)
    assert [row.codes for row in FOUND[::-1]] == [("BCA",), ("BBA",)]
    assert len(FOUND[[]].only("roots")) == 0
    with pytest.raises(TypeError, match="only"):
        FOUND[FOUND.labels == "roots"]


def test_pandas_takes_the_records_as_they_are():
    table = pd.DataFrame(FOUND.to_records(source="a.jpg"))
    assert " ".join(table) == "source label code kind score x1 y1 x2 y2 class_id"
    assert list(table.iloc[1]) == ["a.jpg", "lateral", "BCA", "feature", 0.3, 100, 50, 150, 110, 7]


def test_every_form_of_an_image_is_drawn_alike_and_left_as_it_was():
    pixels = np.full((120, 160, 3), (90, 20, 0), np.uint8)
    data = encode(pixels, "PNG")
    drawn = FOUND.draw(pixels)
    assert (pixels == (90, 20, 0)).all()
    assert f"#{drawn[70, 10, ::-1].tobytes().hex()}" == colour_of("roots")
    for image in (data, Image.open(io.BytesIO(data))):
        assert np.array_equal(np.asarray(FOUND.draw(image))[..., ::-1], drawn)
    for other in (pixels[..., 0], np.dstack((pixels, pixels[..., 0]))):
        assert np.array_equal(FOUND.draw(other)[70, 10], drawn[70, 10])
    with pytest.raises(UsageError, match=r"\(160, 120\), not of \(80, 60\)"):
        FOUND.draw(pixels[::2, ::2])
