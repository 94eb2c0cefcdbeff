"""Runs the fault scenarios on loopback, and prints a Markdown table. Use a quiet machine.

python -m benchmarks.faults [SCENARIO...] [--size 0.05] [--slow-model BUNDLE] [--frames FOLDER]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from sewerlens.serving.health.heartbeat import STATE_DIR_VARIABLE

from . import bursts, mutations, network, overload, oversized, soak, stages
from .bench import Bench, read_frames

SCENARIOS = {
    "mutations": mutations.run,
    "stages": stages.run,
    "overload": overload.run,
    "bursts": bursts.run,
    "soak": soak.run,
    "oversized": oversized.run,
    "network": network.run,
}


def main() -> int:
    """Return 1 if any target was missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--size", type=float, default=1.0, help="scales counts and durations")
    parser.add_argument("--slow-model", default="starter", help="the bundle to overload")
    parser.add_argument("--frames", type=Path, help="JPEGs to send; rendered ones by default")
    parser.add_argument("--damaged", type=float, default=0.5, help="the soak's share of bad images")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(unknown)}")
    os.environ["GRPC_VERBOSITY"] = "NONE"
    frames, missed = read_frames(arguments.frames), False
    print("| Scenario | Measure | Result | Target | Met |\n|---|---|---|---|---|", flush=True)
    for name in arguments.scenarios or SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            # So that only this scenario's stages are checked, and signalled.
            os.environ[STATE_DIR_VARIABLE] = folder
            bench = Bench(
                Path(folder), frames, arguments.size, arguments.slow_model, arguments.damaged
            )
            for row in SCENARIOS[name](bench):
                verdict = "yes" if row.is_met else "**no**"
                print(f"| {name} | {' | '.join(row[:3])} | {verdict} |", flush=True)
                missed |= not row.is_met
    return int(missed)


sys.exit(main())
