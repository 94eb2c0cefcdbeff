"""`starter-fast`, pruned from the starter and taught by it. Run it again to resume.

    python export/starter_fast.py DATA runs/starter-fast [--base BUNDLE]

DATA and the base are as for starter.py. The bundle is written to `bundle` in the given folder.
"""

from dataclasses import replace

from starter import base_model, fit, parse_arguments, thinned
from starter_data import labelled_frames, unlabelled_frames
from starter_recipes import FAST, PRUNED

from sewerlens.cli.console import say
from sewerlens.cli.train import describe
from sewerlens.core.bundle import Bundle
from sewerlens.networks.candidates import Candidates
from sewerlens.training.distillation import Teacher
from sewerlens.training.filling import fill_in
from sewerlens.training.recipe import Filling
from sewerlens.training.train import pack_checkpoint


def main() -> None:
    """Win back what pruning and the smaller canvas lose."""
    arguments = parse_arguments("Train starter-fast.")
    pruned, fast = arguments.folder / "pruned", arguments.folder / "bundle"
    starter = Bundle.open("starter")
    teacher = Teacher.open(starter.folder)
    dataset = labelled_frames(arguments.data, arguments.folder)
    frames = dataset.split("train") + unlabelled_frames(arguments.data, len(dataset.classes))
    everything = replace(dataset, splits=dataset.splits | {"train": frames})
    if not pruned.exists():
        last = fit(everything, PRUNED, pruned, starter, teacher)
        pack_checkpoint(last, thinned(dataset, 4), pruned, say)
    if not fast.exists():
        # The starter fills in the labels, since it sees more on its larger canvas.
        detect = Candidates(teacher.network.eval()).run
        frames = fill_in(frames, dataset.classes, detect, starter.manifest, Filling())
        filled = replace(dataset, splits=dataset.splits | {"train": frames})
        base = Teacher.open(base_model(arguments).folder)
        last = fit(filled, FAST, fast, Bundle.open(pruned), base)
        describe(pack_checkpoint(last, dataset, fast, say))


if __name__ == "__main__":
    main()
