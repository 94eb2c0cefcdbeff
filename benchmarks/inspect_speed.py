"""Times `sewerlens inspect` on 720x576 H.264 at 25 frames a second. Run it on a quiet machine.

    python benchmarks/inspect_speed.py WORK_FOLDER [--minutes 6 60] [--peer PYTHON FOLDER]

The video is one rendered minute with sensor noise, repeated. The camera never stands still, so no
frame is skipped and the counter has to be read every second.
"""

import argparse
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
from timing import SEWERLENS, ask_peer, run

from sewerlens.rendering.clip import Clip
from sewerlens.rendering.pipe import Defect
from sewerlens.survey.records import Survey
from sewerlens.video.writer import VideoWriter

MINUTE = Clip(
    defects=(Defect("roots", 1.5, 11), Defect("obstacle", 4.5), Defect("deposit", 6.5, length=1.5)),
    route=((0, 0, 0), (60, 9, 0)),
    size=(720, 576),
    rate=25,
)
# The nearest whole number to the 12.5 that two frames a second need.
PEER_STRIDE = 13


def write_minute(path: Path) -> None:
    """Noise brings the bit rate, and so the cost of decoding, up to a real recorder's."""
    grain = (
        np.random.default_rng(0).normal(0, 3, (7, 576, 720, 1)).astype(np.int16).repeat(3, axis=3)
    )
    with VideoWriter(path, MINUTE.rate, quality=21) as writer:
        for index, (time, _, view) in enumerate(MINUTE.frames()):
            noisy = cv2.add(view.pixels, grain[index % len(grain)], dtype=cv2.CV_8U)
            writer.add(np.asarray(noisy), time)


def repeat(minute: Path, minutes: int, path: Path) -> None:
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


def main() -> None:
    """Time each length, with the embedded server's start and memory included."""
    parser = argparse.ArgumentParser(description="Time inspect on short and long videos.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=int, nargs="+", default=[6, 60])
    parser.add_argument("--peer", type=Path, nargs=2, metavar=("PYTHON", "FOLDER"))
    arguments = parser.parse_args()
    minute = arguments.folder / "minute.mp4"
    if not minute.exists():
        write_minute(minute)
    print(f"{minute.stat().st_size * 8 / 60e6:.1f} Mbit/s")
    for minutes in arguments.minutes:
        video, out = arguments.folder / f"{minutes}.mp4", arguments.folder / f"{minutes}-report"
        repeat(minute, minutes, video)
        shutil.rmtree(out, ignore_errors=True)
        taken = run(*SEWERLENS, "inspect", video, "--out", out, watch_memory=True)
        survey = Survey.load(out)
        print(
            f"{minutes} min: {taken.seconds:.1f} s, {taken.megabytes:.0f} MB, "
            f"{survey.coverage.frames_inspected} frames, {len(survey.observations)} observations, "
            f"distances from the {survey.coverage.distance_source}"
        )
        if arguments.peer:
            python, folder = arguments.peer
            peer = ask_peer(python, "track", folder, video, PEER_STRIDE)
            print(f"  peer: {peer['seconds']:.1f} s, {peer['frames']} frames")
        video.unlink()


if __name__ == "__main__":
    main()
