"""A bundle's accuracy on each of the starter's sources, and on stills that it never saw.

python export/starter_figures.py DATA [BUNDLE]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from starter_data import coded_stills, real_frames, tagged_defective

from sewerlens.cli.evaluation_tables import (
    FRAME_FIGURES,
    frame_figures,
    mean_ap50,
    print_evaluation,
)
from sewerlens.cli.tables import print_table
from sewerlens.detection.connect import connect
from sewerlens.detection.evaluate import evaluate
from sewerlens.metrics.evaluation import Evaluation

HEADER = ("source", "mAP50", *FRAME_FIGURES)


def row_of(name: str, result: Evaluation) -> tuple[str, ...]:
    """The figures under `HEADER`."""
    return name, mean_ap50(result, result.averaged), *frame_figures(result, result.threshold)


def main() -> None:
    """Everything is measured through Triton, at the bundle's own precision and threshold."""
    parser = argparse.ArgumentParser(description="Measure the starter on real frames.")
    parser.add_argument("data", type=Path)
    parser.add_argument("bundle", type=Path, nargs="?")
    arguments = parser.parse_args()
    dataset = real_frames(arguments.data)
    classes = (*dataset.classes, "unboxed defect")
    frames = tagged_defective(arguments.data, dataset.split("val"), len(dataset.classes))
    with connect(model=arguments.bundle) as client:
        result = evaluate(client, frames, classes)
        coded = evaluate(client, coded_stills(arguments.data, classes), classes)
    for folder in ("pipe-defects", "other-pipes"):
        print(f"\n{folder}")
        outcomes = [each for each in result.outcomes if folder in each.frame.path.parts]
        print_evaluation(replace(result, outcomes=outcomes))
    print_table(("", *FRAME_FIGURES), [("coded-stills", *frame_figures(coded, coded.threshold))])


if __name__ == "__main__":
    main()
