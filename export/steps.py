"""What the papers' scripts share: their arguments, and running `sewerlens` a step at a time."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from sewerlens.core.errors import SewerLensError
from sewerlens.datasets.dataset import UNSPLIT
from sewerlens.datasets.read import read_dataset


def parser_for(description: str) -> argparse.ArgumentParser:
    """Read it with `parse_known_args`, which leaves the options for `sewerlens train`."""
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Other options, such as --epochs 20 or --minutes 45, go to `sewerlens train`.",
        allow_abbrev=False,
    )
    parser.add_argument("dataset", type=Path, help="in Pascal VOC, YOLO or COCO format")
    parser.add_argument("folder", type=Path, help="for everything that is made")
    return parser


def sewerlens(*arguments: object) -> None:
    """Show a command and run it. If it fails, so does the script."""
    words = [str(argument) for argument in arguments]
    print(f"$ sewerlens {shlex.join(words)}", file=sys.stderr)
    if status := subprocess.call([sys.executable, "-m", "sewerlens", *words]):
        sys.exit(status)


def make(out: Path, *arguments: object) -> Path:
    """Run a command that writes `out`, unless it has. Commands write whole or not at all."""
    if not out.exists():
        sewerlens(*arguments, "--out", out)
    return out


def split(dataset: Path, ratios: str, folder: Path) -> tuple[Path, str]:
    """The dataset with its own splits or else the paper's, and the split to report."""
    try:
        splits = {name for name, frames in read_dataset(dataset, None).splits.items() if frames}
    except SewerLensError as error:
        sys.exit(str(error))
    if splits == {UNSPLIT}:
        return make(folder / "split", "dataset", "split", dataset, "--ratios", ratios), "test"
    return dataset, "test" if "test" in splits else "val"


def evaluate_and_export(bundle: Path, dataset: Path, held_out: str, folder: Path) -> None:
    """Write `evaluation` and `repository` in the folder."""
    figures = folder / "evaluation"
    sewerlens("evaluate", dataset, "--model", bundle, "--split", held_out, "--out", figures)
    sewerlens("export", bundle, "--out", folder / "repository")
