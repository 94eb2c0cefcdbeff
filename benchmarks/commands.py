"""Times every command as a user runs it, start-up included. See docs/benchmarks.md."""

import argparse
import contextlib
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import samples
from frames import PAL, load_frames
from timing import CACHE, SEWERLENS, machine, row, run, table

from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.errors import SewerLensError
from sewerlens.datasets.read import read_dataset
from sewerlens.datasets.write import Format
from sewerlens.detection.connect import serve_bundles

Rows = Iterator[tuple[str, str, str, str]]

_SIZES = {(352, 288): 1000, PAL: 1000, (1920, 1080): 1000, (4000, 3000): 200}
_VIDEOS = ((PAL, 30), ((1920, 1080), 1), ((1920, 1080), 10))
_TRAINING_SECONDS, _WARM_UP_STEPS = 20, 3


@dataclass(frozen=True)
class Bench:
    """Each method gives some rows. `scale` shrinks or grows every input."""

    images: Sequence[bytes]
    model: str
    cache: Path
    scratch: Path
    scale: float

    def startup(self) -> Rows:
        one = samples.image_folder(self.scratch / "one", self.images, 1, None)
        yield _median("Python alone", sys.executable, "-c", "")
        yield _median(
            "`from sewerlens import Client`", sys.executable, "-c", "from sewerlens import Client"
        )
        yield _median("`sewerlens --help`", *SEWERLENS, "--help")
        yield _median("`detect`, 1 file", *SEWERLENS, "detect", one, "--model", self.model)
        with serve_bundles({DEFAULT_MODEL_NAME: self.model}) as server:
            command = (*SEWERLENS, "detect", one, "--server", server.address)
            yield _median("`detect --server`, 1 file", *command)
        out = self.scratch / "minute"

        def inspect_afresh() -> float:
            shutil.rmtree(out, ignore_errors=True)
            call = ("inspect", samples.video(self.cache, 1), "--out", out, "--model", self.model)
            return run("env", f"XDG_CACHE_HOME={self.scratch / 'cache'}", *SEWERLENS, *call).seconds

        first, *later = (inspect_afresh() for _ in range(4))
        yield "`inspect`, 1 min of 720x576", f"{statistics.median(later):.2f}", "", ""
        yield "The same with an empty cache", f"{first:.2f}", "", ""

    def detect(self) -> Rows:
        for size, count in (*_SIZES.items(), (None, 10_000)):
            count = self._scaled(count)
            folder = samples.image_folder(self.scratch / f"{size}", self.images[:48], count, size)
            name = f"`detect`, {count:,} files" + (f" of {size[0]}x{size[1]}" if size else "")
            yield _once(name, count, "frames", "detect", folder, "--json", "--model", self.model)

    def inspect(self) -> Rows:
        for at, (size, minutes) in enumerate(_VIDEOS):
            minutes = self._scaled(minutes)
            video, out = samples.video(self.cache, minutes, size), self.scratch / f"report-{at}"
            name = f"`inspect`, {minutes} min of {size[0]}x{size[1]}"
            yield _once(
                name,
                60 * minutes,
                "s of video",
                "inspect",
                video,
                "--out",
                out,
                "--model",
                self.model,
            )

    def evaluate(self) -> Rows:
        count = self._scaled(2500, 5)
        call = ("evaluate", samples.dataset(self.cache, count, "yolo"), "--model", self.model)
        yield _once(f"`evaluate`, {count // 5} frames", count // 5, "frames", *call)
        yield _once(
            "The same with `--out`", count // 5, "frames", *call, "--out", self.scratch / "e"
        )

    def export(self) -> Rows:
        yield _median(
            "`export`", *SEWERLENS, "export", self.model, "--out", self.scratch / "export"
        )

    def dataset(self) -> Rows:
        small, large = self._scaled(2500, 10), self._scaled(25_000, 100)
        for count, to in ((small, "yolo"), *((large, to) for to in get_args(Format))):
            folder = samples.dataset(self.cache, count, to)  # type: ignore[arg-type]
            for tool, *more in (("check",), ("stats", "--out", self.scratch / "stats")):
                name = f"`dataset {tool}`, {count:,} frames, {to}"
                yield _once(name, count, "frames", "dataset", tool, folder, *more)
        for tool, to in (("split", "yolo"), ("convert", "voc"), ("augment", "yolo")):
            call = (tool, samples.dataset(self.cache, small, "yolo"), "--out", self.scratch / tool)
            yield _once(
                f"`dataset {tool}`, {small:,} frames", small, "frames", "dataset", *call, "--to", to
            )

    def train(self) -> Rows:
        from sewerlens.training.defaults import make_recipe
        from sewerlens.training.run import run_training

        class EnoughError(Exception):
            """Ends the run."""

        def on_step(report: object) -> None:
            ends.append(time.perf_counter())
            if len(ends) > _WARM_UP_STEPS + 1 and ends[-1] - ends[_WARM_UP_STEPS] > seconds:
                raise EnoughError

        ends: list[float] = []
        seconds, parent = _TRAINING_SECONDS * self.scale, Bundle.open(self.model)
        dataset = read_dataset(samples.dataset(self.cache, self._scaled(2500, 100), "yolo"))
        recipe = make_recipe(parent=parent, epochs=10_000)
        with contextlib.suppress(EnoughError):
            run_training(dataset, recipe, self.scratch / "checkpoint", parent, on_step)
        step = statistics.median(b - a for a, b in itertools.pairwise(ends[_WARM_UP_STEPS:]))
        rate = f"{recipe.batch_size / step:.1f} images a second"
        yield f"A fine-tuning step of {recipe.batch_size}", f"{step:.2f}", rate, ""

    def _scaled(self, amount: int, least: int = 1) -> int:
        return max(least, round(amount * self.scale))


def _median(name: str, *command: object) -> tuple[str, str, str, str]:
    return name, f"{statistics.median(run(*command).seconds for _ in range(3)):.2f}", "", ""


def _once(name: str, amount: int, unit: str, *arguments: object) -> tuple[str, str, str, str]:
    seconds, megabytes = run(*SEWERLENS, *arguments, watch_memory=True)
    return (
        name,
        f"{seconds:.1f}",
        f"{amount / seconds:,.0f} {unit} a second",
        f"{megabytes:,.0f} MB",
    )


def main() -> None:
    """Print a Markdown table, row by row."""
    parts = ("startup", "detect", "inspect", "evaluate", "export", "dataset", "train")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("frames", type=Path, nargs="?", help="a folder of JPEGs; by default rendered PAL frames")
    add("--rows", nargs="+", choices=parts, default=parts)
    add("--model", default="starter", metavar="BUNDLE")
    add("--scale", type=float, default=1, help="of every input's length; 0.1 for a quick look")
    add("--cache", type=Path, default=CACHE, help="for the videos and datasets")
    options = parser.parse_args()
    images = load_frames(options.frames)
    options.cache.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}. Model {Bundle.open(options.model).manifest.model_id}.\n")
    print(table(("Job", "Seconds", "Rate", "Peak memory")), end="")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(images, options.model, options.cache, Path(scratch), options.scale)
        for part in dict.fromkeys(options.rows):
            for cells in getattr(bench, part)():
                print(row(cells), end="", flush=True)


if __name__ == "__main__":
    try:
        main()
    except SewerLensError as error:
        raise SystemExit(str(error)) from error
