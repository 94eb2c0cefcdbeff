"""Times `convert`, `grade` and `compare` on a city's worth of pipes, in each format.

python benchmarks/exchange.py [--pipes 10000] [--formats isybau csv ...]

Each format is converted to ISYBAU and graded, at a tenth of the size and in full. The target is a
minute for both commands together, 1 GB, and time in proportion. `compare` then gets two CSV logs,
of a tenth and a hundredth of the pipes, since its page is for people to read.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import row, table

FORMATS = ("isybau", "ribx", "en13508", "pacp", "csv")
ROWS_PER_PIPE = 20
MAX_SECONDS, MAX_MEGABYTES, MAX_GROWTH = 60, 1000, 13
_CODINGS = ("BAB,B,A", "BAB,C,B", "BAC,B,", "BAJ,B,", "BBA,C,", "BBB,A,", "BBC,A,", "BCA,A,A")
_COLUMNS = (
    "pipe_id,upstream_manhole,downstream_manhole,direction,date,diameter,material,video,unit,"
    "upstream_x,upstream_y,downstream_x,downstream_y,"
    "distance,code,char_1,char_2,quantity_1,clock_from,time,photo,note"
)


class Cost(NamedTuple):
    """Of one command."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def write_log(path: Path, pipes: int) -> None:
    """Seeded pipes, each with its two nodes and 18 observations."""
    rng = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS.split(","))
        for number in range(pipes):
            x, y = 500_000 + number % 100 * 60, 5_700_000 + number // 100 * 60
            pipe = [f"P{number}", f"M{number}", f"M{number + 1}", rng.choice("UD"), "2024-03-09"]
            pipe += map(str, (rng.choice((200, 300, 600)), "clay", f"{number}.mp4", "m"))
            pipe += map(str, (x, y, x + 60, y))
            writer.writerow([*pipe, 0, "BCD"])
            for at in sorted(round(rng.uniform(0, 60), 2) for _ in range(ROWS_PER_PIPE - 2)):
                size, hour = rng.randint(1, 40), rng.randint(1, 12)
                seen = (int(at * 8), f"{number}-{at}.jpg", rng.choice(("", "", "as last year")))
                writer.writerow([*pipe, at, *rng.choice(_CODINGS).split(","), size, hour, *seen])
            writer.writerow([*pipe, 60, "BCE"])


def run(*arguments: object) -> Cost:
    """Run a command as a user would."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "sewerlens", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu_seconds, usage.ru_maxrss / 1024)


def measure(folder: Path, name: str, pipes: int) -> dict[str, Cost]:
    """Of converting and of grading. A GeoPackage is only written, and has the grades in it."""
    log, source = folder / f"{pipes}.csv", folder / f"{pipes}-{name}"
    if not log.exists():
        write_log(log, pipes)
    if name == "gpkg":
        cost = run("convert", log, "--to", name, "--out", source, "--crs", "EPSG:25832")
        return {"`convert` to gpkg": cost}
    run("convert", log, "--to", name, "--out", source)
    converted = run("convert", source, "--to", "isybau", "--out", folder / "out.xml")
    return {f"`convert`, {name}": converted, f"`grade`, {name}": run("grade", source, "--json")}


def compare(folder: Path, pipes: int) -> Cost:
    """Of a log against itself, in which every observation has to be paired."""
    write_log(log := folder / "compared.csv", pipes)
    return run("compare", log, log, "--out", folder / f"{pipes}-compared")


def main() -> None:
    """Exits with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipes", type=int, default=10_000)
    parser.add_argument(
        "--formats", nargs="+", choices=(*FORMATS, "gpkg"), default=[*FORMATS, "gpkg"]
    )
    options = parser.parse_args()
    print(table(("Job", "Pipes", "Seconds", "Peak MB")), end="")

    def show(job: str, pipes: int, cost: Cost) -> None:
        cells = job, f"{pipes:,}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"
        print(row(cells), end="", flush=True)

    is_met = True
    hundredth, tenth = (max(options.pipes // share, 1) for share in (100, 10))
    with tempfile.TemporaryDirectory() as folder:
        for name in options.formats:
            cpu_seconds = []
            for pipes in (tenth, options.pipes):
                costs = measure(Path(folder), name, pipes)
                for job, cost in costs.items():
                    show(job, pipes, cost)
                cpu_seconds.append(sum(cost.cpu_seconds for cost in costs.values()))
                is_met &= sum(cost.seconds for cost in costs.values()) < MAX_SECONDS
                is_met &= max(cost.megabytes for cost in costs.values()) < MAX_MEGABYTES
            is_met &= cpu_seconds[1] / cpu_seconds[0] < MAX_GROWTH
        for pipes in (hundredth, tenth):
            show("`compare`", pipes, compare(Path(folder), pipes))
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
