import io
from functools import cache

import numpy as np
from PIL import Image

from sewerlens.rendering.pipe import Defect, Pipe

DEFECTS = {
    "obstacle": Defect("obstacle", 0.3),
    "roots": Defect("roots", 0.3, clock=11),
    "open_joint": Defect("open_joint", 0.3),
    "deposit": Defect("deposit", 0.1, length=1.2),
}


def view(label="obstacle", size=(640, 480), seed=0):
    return Pipe([DEFECTS[label]] if label else [], size, seed).view(0)


def encode(bgr, kind="JPEG", mode="RGB", **options):
    file = io.BytesIO()
    image = Image.fromarray(np.ascontiguousarray(bgr[..., ::-1])).convert(mode)
    image.save(file, kind, **({"quality": 95} if kind in ("JPEG", "WEBP") else {}) | options)
    return file.getvalue()


@cache
def jpeg(label="obstacle", size=(640, 480)):
    return encode(view(label, size).pixels)


def iou(first, second):
    first, second = np.asarray(first, float), np.asarray(second, float)
    overlap = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(0).prod()
    areas = (first[2:] - first[:2]).prod() + (second[2:] - second[:2]).prod()
    return overlap / (areas - overlap)
