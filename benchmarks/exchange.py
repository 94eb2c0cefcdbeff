"""Times `convert` and `grade` on a city's worth of pipes, in each format.

python benchmarks/exchange.py [--pipes 10000] [--formats isybau csv ...]

Each format is converted to ISYBAU and graded, at a tenth of the size and in full. The target is a
minute for both commands together, 1 GB, and time in proportion.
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
        table = csv.writer(file)
        table.writerow(_COLUMNS.split(","))
        for number in range(pipes):
            x, y = 500_000 + number % 100 * 60, 5_700_000 + number // 100 * 60
            pipe = [f"P{number}", f"M{number}", f"M{number + 1}", rng.choice("UD"), "2024-03-09"]
            pipe += map(str, (rng.choice((200, 300, 600)), "clay", f"{number}.mp4", "m"))
            pipe += map(str, (x, y, x + 60, y))
            table.writerow([*pipe, 0, "BCD"])
            for at in sorted(round(rng.uniform(0, 60), 2) for _ in range(ROWS_PER_PIPE - 2)):
                size, hour = rng.randint(1, 40), rng.randint(1, 12)
                seen = (int(at * 8), f"{number}-{at}.jpg", rng.choice(("", "", "as last year")))
                table.writerow([*pipe, at, *rng.choice(_CODINGS).split(","), size, hour, *seen])
            table.writerow([*pipe, 60, "BCE"])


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


def measure(folder: Path, name: str, pipes: int) -> tuple[Cost, Cost]:
    """Of converting and of grading. A GeoPackage is only written, and has the grades in it."""
    log, source = folder / f"{pipes}.csv", folder / f"{pipes}-{name}"
    if not log.exists():
        write_log(log, pipes)
    if name == "gpkg":
        cost = run("convert", log, "--to", name, "--out", source, "--crs", "EPSG:25832")
        return cost, Cost(0, 0, 0)
    run("convert", log, "--to", name, "--out", source)
    converted = run("convert", source, "--to", "isybau", "--out", folder / "out.xml")
    return converted, run("grade", source, "--json")


def main() -> None:
    """Exits with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipes", type=int, default=10_000)
    parser.add_argument(
        "--formats", nargs="+", choices=(*FORMATS, "gpkg"), default=[*FORMATS, "gpkg"]
    )
    options = parser.parse_args()
    print("| Format | Convert, s | Grade, s | CPU for both, s | Peak MB | Times that of a tenth |")
    print("|---|---|---|---|---|---|")
    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        for name in options.formats:
            small = measure(Path(folder), name, max(options.pipes // 10, 1))
            converted, graded = full = measure(Path(folder), name, options.pipes)
            cpu_seconds = converted.cpu_seconds + graded.cpu_seconds
            growth = cpu_seconds / sum(cost.cpu_seconds for cost in small)
            peak = max(cost.megabytes for cost in full)
            print(
                f"| {name} | {converted.seconds:.1f} | {graded.seconds:.1f} | {cpu_seconds:.1f} "
                f"| {peak:.0f} | {growth:.1f} |",
                flush=True,
            )
            is_met &= converted.seconds + graded.seconds < MAX_SECONDS
            is_met &= peak < MAX_MEGABYTES and growth < MAX_GROWTH
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
