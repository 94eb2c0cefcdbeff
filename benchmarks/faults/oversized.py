"""Inputs past the limits, with little memory to spare."""

import io
import struct
import subprocess
import time
import zlib
from collections.abc import Iterator

from PIL import Image

from .bench import SEWERLENS, Bench, Row, serving
from .traffic import in_turn, request_for

_CAP = 2 << 30
# Address space would be the wrong measure: gRPC and OpenVINO reserve much that they never touch.
_CAPPED = ("prlimit", f"--data={_CAP}")


def run(bench: Bench) -> Iterator[Row]:
    """Each process is capped, and the peaks of all the server's processes are added up."""
    frame = bench.frames[0]
    requests = {
        "33 MB": request_for(frame + bytes(33 << 20)),
        "64 MB": request_for(frame + bytes(64 << 20)),
        "17 images": request_for(*[frame] * 17),
        **{kind: request_for(data) for kind, data in _vast_headers().items()},
    }
    with serving(wrapper=_CAPPED) as server:
        pids = bench.stage_pids()
        *replies, good = in_turn(server.address, [*requests.values(), request_for(frame)], 1)
        seconds, slowest = max(zip((one.seconds for one in replies), requests, strict=False))
        refused = sum(one.status == "INVALID_ARGUMENT" for one in replies)
        yield Row(
            "Over gRPC: 33 MB, 64 MB, 17 images, and five formats that declare 256 megapixels",
            f"{refused} refused, the slowest in {seconds:.2f} s ({slowest})",
            f"{len(requests)}, under 1 s",
            refused == len(requests) and seconds < 1,
        )
        peak = sum(_peak(one.pid) for one in (server.process, *server.process.children(True)))
        is_well = good.status == "OK" and bench.stage_pids() == pids
        yield Row(
            "The server's peak memory, and the next good request",
            f"{peak >> 20} MB, {good.status}",
            "under 2 GB, OK",
            peak < _CAP and is_well,
        )

        for name in ("vast.jpg", "vast.csv"):
            with (bench.folder / name).open("wb") as file:
                file.truncate(8 << 30)
        for command in (
            "detect vast.jpg",
            "inspect a.mp4 --out report --surveys vast.csv",
            "review vast.csv",
        ):
            call = [*_CAPPED, *SEWERLENS, *command.split()]
            call += [] if "review" in command else [f"--server={server.address}"]
            start = time.monotonic()
            done = subprocess.run(call, cwd=bench.folder, capture_output=True, text=True)
            seconds, is_refused = time.monotonic() - start, "over the limit" in done.stderr
            yield Row(
                f"`{command.split()[0]}` given an 8 GB file, start-up included",
                f"{'refused' if is_refused else 'not refused'} in {seconds:.2f} s",
                "under 1 s",
                is_refused and seconds < 1,
            )


def _vast_headers() -> dict[str, bytes]:
    """Small files that declare 16,000 pixels a side."""
    side, files = 16_000, {}
    for kind in ("JPEG", "PNG", "BMP", "TIFF", "WEBP"):
        Image.new("RGB", (321, 123)).save(file := io.BytesIO(), kind)
        files[kind] = file.getvalue()

    def declare(kind: str, layout: str, *sizes: tuple[int, ...]) -> None:
        for size in sizes:
            assert struct.pack(layout, *size) in files[kind]
            files[kind] = files[kind].replace(
                struct.pack(layout, *size), struct.pack(layout, *[side] * len(size))
            )

    declare("JPEG", ">HH", (123, 321))
    declare("PNG", ">II", (321, 123))
    declare("BMP", "<II", (321, 123))
    declare("TIFF", "<I", (321,), (123,))
    declare("WEBP", "<HH", (321, 123))
    png = files["PNG"]
    files["PNG"] = png[:29] + struct.pack(">I", zlib.crc32(png[12:29])) + png[33:]
    return {f"256-megapixel {kind}": data for kind, data in files.items()}


def _peak(pid: int) -> int:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))
