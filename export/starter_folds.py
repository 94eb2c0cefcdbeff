"""Short runs that each leave some of the starter's sources out, and how they do on those.

python export/starter_folds.py DATA runs/starter [--base BUNDLE]
"""

from dataclasses import replace
from pathlib import Path

from starter import base_model, fit, parse_arguments
from starter_data import labelled_frames
from starter_figures import HEADER, row_of
from starter_recipes import FOLD, FOLD_FROM_IMAGENET

from sewerlens.cli.tables import print_table
from sewerlens.core.canvas import Canvas
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.datasets.dataset import Frame
from sewerlens.metrics.direct import run_network, with_kinds
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.flagging import choose_threshold
from sewerlens.metrics.outcome import Outcome
from sewerlens.networks.candidates import Candidates
from sewerlens.training.checkpoint import load_network

# The base has learned from these, so the run without them cannot start from it.
_IN_BASE = ("Pipeline Defect Dataset", "roots", "sound pipe")
_FOLDS = (("storm drains", "clay pans"), ("Sewer-ML",), ("mixed", "Swiss"), _IN_BASE)


def outcomes_of(checkpoint: Path, frames: list[Frame]) -> list[Outcome]:
    """In PyTorch, as a bundle would count them."""
    state, network = load_network(checkpoint)
    canvas, run = Canvas(*state.recipe.canvas), Candidates(network.eval()).run
    return with_kinds(run_network(run, frames, canvas, state.recipe.iou_threshold), state.classes)


def main() -> None:
    """A source is measured on its `val` frames, or else on its `train` frames."""
    arguments = parse_arguments("Measure each source of the starter when it is left out.")
    base = base_model(arguments)
    dataset = labelled_frames(arguments.data, arguments.folder)
    rows = []
    for number, left_out in enumerate(_FOLDS, 1):
        kept = {
            split: [frame for frame in frames if frame.part not in left_out]
            for split, frames in dataset.splits.items()
        }
        recipe, parent = (FOLD_FROM_IMAGENET, None) if left_out == _IN_BASE else (FOLD, base)
        out = arguments.folder / f"fold-{number}"
        checkpoint = fit(replace(dataset, splits=kept), recipe, out, parent)
        threshold = choose_threshold(outcomes_of(checkpoint, kept["val"][::2]))
        for part in left_out:
            val, train = (
                [frame for frame in dataset.split(split) if frame.part == part]
                for split in ("val", "train")
            )
            outcomes = outcomes_of(checkpoint, val or train)
            result = Evaluation(outcomes, dataset.classes, (), EVALUATION_MIN_SCORE, threshold)
            rows.append(row_of(part, result))
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
