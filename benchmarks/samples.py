"""Videos and datasets to time commands on. Each is made once, and kept in a cache folder."""

import os
from collections.abc import Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from sewerlens.core.decoding import Size, decode
from sewerlens.core.files import staged
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.write import Format, write_dataset
from sewerlens.rendering.clip import Clip
from sewerlens.rendering.pipe import Defect
from sewerlens.video.writer import VideoWriter

VIDEO_RATE = 25

_MINUTE = Clip(
    defects=(Defect("roots", 1.5, 11), Defect("obstacle", 4.5), Defect("deposit", 6.5, length=1.5)),
    route=((0, 0, 0), (60, 9, 0)),
    size=(720, 576),
    rate=VIDEO_RATE,
)
_CLASSES = ("obstacle", "roots", "deposit")


def video(cache: Path, minutes: int, size: Size = _MINUTE.size) -> Path:
    """One rendered minute of H.264, repeated. The camera never stands still."""
    minute = cache / f"minute-{size[0]}x{size[1]}.mp4"
    if not minute.exists():
        _write_minute(minute, size)
    path = minute.with_stem(f"{minute.stem}-times-{minutes}")
    if not path.exists():
        with staged(path) as draft:
            _repeat(minute, minutes, draft)
    return path


def image_folder(folder: Path, images: Sequence[bytes], count: int, size: Size | None) -> Path:
    """`count` files that repeat the images, as JPEGs of `size` if that is given."""
    folder.mkdir(parents=True)
    for at in range(count):
        path = folder / f"{at:05}.jpg"
        if at >= len(images):
            os.link(path.with_stem(f"{at % len(images):05}"), path)
        elif size:
            cv2.imwrite(str(path), cv2.resize(decode(images[at]).pixels, size))
        else:
            path.write_bytes(images[at])
    return folder


def dataset(cache: Path, count: int, to: Format) -> Path:
    """Different 416x416 frames, as large as S-BIRD's, with one to four meaningless boxes each."""
    folder = cache / f"dataset-{count}-{to}"
    if not folder.exists():
        frames = [_frame(cache / "dataset-frames", at) for at in range(count)]
        splits = {"train": frames[count // 5 :], "val": frames[: count // 5]}
        write_dataset(Dataset(cache / "dataset-frames", _CLASSES, splits), folder, to)
    return folder


def _frame(folder: Path, number: int) -> Frame:
    rng, path = np.random.default_rng(number), folder / f"{number:06}.jpg"
    count = rng.integers(1, 5)
    starts = rng.uniform(0, 0.5, (count, 2))
    xyxy = np.hstack((starts, starts + rng.uniform(0.1, 0.5, (count, 2)))).astype(np.float32)
    frame = Frame(path, xyxy, rng.integers(len(_CLASSES), size=count, dtype=np.int32))
    if not path.exists():
        blotches = cv2.resize(rng.integers(30, 200, (40, 40, 3), np.uint8), (416, 416))
        with staged(path) as draft:
            cv2.imwrite(str(draft), blotches, [cv2.IMWRITE_JPEG_QUALITY, 75])
    return frame


def _write_minute(path: Path, size: Size) -> None:
    """Noise brings the bit rate, and so the cost of decoding, up to a real recorder's."""
    shape = (7, size[1], size[0], 1)
    grain = np.random.default_rng(0).normal(0, 3, shape).astype(np.int16).repeat(3, axis=3)
    with VideoWriter(path, VIDEO_RATE, quality=21) as writer:
        for index, (time, _, view) in enumerate(_MINUTE.frames()):
            noisy = cv2.add(
                cv2.resize(view.pixels, size), grain[index % len(grain)], dtype=cv2.CV_8U
            )
            writer.add(np.asarray(noisy), time)


def _repeat(minute: Path, minutes: int, path: Path) -> None:
    """Join copies without encoding again."""
    with av.open(str(path), "w") as output:
        for index in range(minutes):
            with av.open(str(minute)) as source:
                if not index:
                    stream = output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.dts is not None and packet.pts is not None and packet.time_base:
                        shift = round(60 * index / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        output.mux(packet)
