"""Compares a model with the operator's log of the real survey, and prints the docs' table.

python benchmarks/real_survey.py ../shared/data/survey/survey.mp4 OUT [--model BUNDLE]

OUT gets operator.csv, the report, and the comparison. Nothing is reviewed first.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from sewerlens import compare

# A model's transcript of the operator's captions, whose words are PACP's names for these codes.
# The counter shows no unit; PACP surveys are in feet.
OPERATORS_LOG = """\
time,distance,unit,pacp,clock_from,clock_to,note
4,0.0,ft,MWL,,,water level
31,1.2,ft,CC,12,12,crack circumferential
131,35.3,ft,TFA,2,,"tap, factory made: active"
160,43.9,ft,ISSR,12,1,intruding seal material - sealing ring
180,49.5,ft,ISSR,10,12,intruding seal material - sealing ring
206,53.0,ft,AMH,,,access point - manhole
"""


def main() -> None:
    """Other options go to `sewerlens inspect`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("out", type=Path)
    options, others = parser.parse_known_args()
    log, report = options.out / "operator.csv", options.out / "report"
    options.out.mkdir(parents=True, exist_ok=True)
    log.write_text(OPERATORS_LOG)
    command = ["inspect", options.video, "--out", str(report), "--unit", "ft", *others]
    subprocess.run([sys.executable, "-m", "sewerlens", *command], check=True, stdout=sys.stderr)
    done = compare(log, report, options.out / "comparison")
    print("| At, ft | Operator | Model | Finding |\n|---|---|---|---|")
    for row in done.rows:
        seen = " | ".join(row.get(f"description_{side}", "") for side in "ab")
        finding = ": ".join(filter(None, (row["finding"], row["detail"])))
        print(f"| {row['distance']} | {seen} | {finding} |")
    print("\n| Code | Logged | Found | Under another code | False alarms | Per 100 m |")
    print("|---|---|---|---|---|---|")
    for score in done.scores:
        counts = f"{score.logged} | {score.found} | {score.misnamed} | {score.false_alarms}"
        print(f"| {score.code} | {counts} | {score.false_alarms_per_100_m or 0:.1f} |")
    print(f"\nPage: {done.page}", file=sys.stderr)


if __name__ == "__main__":
    main()
