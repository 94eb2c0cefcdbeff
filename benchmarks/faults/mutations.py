"""Seeded damage to valid images, sent between good ones."""

import io
import itertools
import random
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PIL import Image

from sewerlens import Client, ImageError, ServerError

from .bench import Bench, Row, serving

_KINDS: list[tuple[str, str, dict[str, Any]]] = [
    ("JPEG", "RGB", {}),
    ("JPEG", "RGB", {"progressive": True}),
    ("JPEG", "CMYK", {}),
    ("PNG", "RGB", {}),
    ("PNG", "P", {}),
    ("BMP", "RGB", {}),
    ("TIFF", "RGB", {}),
    ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    ("TIFF", "RGB", {"compression": "jpeg"}),
    ("WEBP", "RGB", {}),
    ("WEBP", "RGBA", {"lossless": True}),
]
_HEADER_BYTES = 300


def mutations(frame: bytes) -> Iterator[bytes]:
    """Endless damaged copies of the frame in every format, the same on every run."""
    picture, exif, originals = Image.open(io.BytesIO(frame)).resize((192, 144)), Image.Exif(), []
    exif[0x0112] = 6
    for kind, mode, options in _KINDS:
        picture.convert(mode).save(file := io.BytesIO(), kind, exif=exif, **options)
        originals.append(file.getvalue())
    chance = random.Random(0)
    while True:
        data = bytearray(chance.choice(originals))
        for _ in range(chance.randint(1, 4)):
            # Headers steer the decoder, and a TIFF's may be at its end.
            near = chance.randrange(_HEADER_BYTES)
            at = chance.choice([near, len(data) - near, chance.randint(0, len(data))])
            length = chance.choice([1, 2, 4, 64, 2000])
            replaced, new = chance.choice(
                [
                    (length, chance.randbytes(length)),
                    (length, bytes(length)),
                    (length, b"\xff" * length),
                    (length, b""),
                    (0, chance.choice(originals)[:length]),
                    (len(data), b""),
                ]
            )
            data[max(0, at) : max(0, at) + replaced] = new
        yield bytes(data)


def run(bench: Bench) -> Iterator[Row]:
    """A damaged image may be refused or, if it still decodes, answered; nothing else may happen."""
    count = bench.scaled(10_000)
    with serving() as server, Client(server.address) as client, ThreadPoolExecutor(6) as pool:
        usual = {frame: client.detect(frame, 0.05).to_dict() for frame in bench.frames}
        pids = bench.stage_pids()

        def send(damaged: bytes, good: bytes) -> tuple[str, bool]:
            try:
                client.detect(damaged)
                outcome = "decoded"
            except ImageError:
                outcome = "refused"
            except ServerError as error:
                outcome = f"failed ({error})"
            return outcome, client.detect(good, 0.05).to_dict() == usual[good]

        damaged = itertools.islice(mutations(bench.frames[0]), count)
        results = list(pool.map(send, damaged, itertools.cycle(bench.frames)))
        is_same_server = bench.stage_pids() == pids
    outcomes, same = Counter(one for one, _ in results), sum(one for _, one in results)
    yield Row(
        f"{count:,} damaged images",
        ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common()),
        "refused or decoded",
        outcomes.keys() <= {"refused", "decoded"},
    )
    yield Row(
        "Stages that crashed or hung", "none" if is_same_server else "some", "none", is_same_server
    )
    yield Row("Good requests with their usual answer", f"{same:,}", f"{count:,}", same == count)
