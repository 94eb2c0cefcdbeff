"""`sewerlens dataset`."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, progress_bar, say
from sewerlens.cli.tables import print_table
from sewerlens.core.errors import DatasetError, UsageError
from sewerlens.core.extras import require
from sewerlens.core.files import staged

if TYPE_CHECKING:
    from sewerlens.datasets.dataset import Dataset

commands = typer.Typer(
    name="dataset",
    help="Harvest, check, describe, split, convert or augment labelled frames.",
    no_args_is_help=True,
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the result.")]
To = Annotated[
    Literal["yolo", "voc", "coco"],
    typer.Option("--to", "--format", case_sensitive=False, help="The format to write."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def _share(text: str) -> Any:
    return typer.Option(min=0, max=1, callback=options.finite, help=text)


@commands.command()
def harvest(
    reports: Annotated[list[Path], typer.Argument(help="Reports, or folders of them.")],
    out: Out,
    to: To = "yolo",
) -> None:
    """Make a training set from what reviewers decided and operators logged."""
    require("survey", "Harvesting")
    from sewerlens.survey.harvest import harvest as job

    with _progress("Harvesting") as on_progress:
        result = job.harvest(reports, out, to, on_progress)
    splits = sorted(result.pipes)
    for title, counts in (("frames", result.frames), ("frames that show", result.classes)):
        names = sorted({name for _, name in counts})
        rows = ((name, *(counts[split, name] for split in splits)) for name in names)
        print_table((title, *splits), rows)
    sizes = (f"{len(result.pipes[split])} pipe(s) in {split}" for split in splits)
    print(printable(f"{out}: {result.frames.total()} frames from {' and '.join(sizes)}"))
    _say_all(f"Left out {count} picture(s): {cause}" for cause, count in (+result.left_out).items())
    if "val" not in splits:
        say("No pipe was held back, which takes two with defects; train beside another dataset")
    _say_all(result.faults)
    raise typer.Exit(1 if result.faults else 0)


@commands.command()
def check(location: options.DatasetPath, as_json: options.AsJson = False) -> None:
    """Read every label and image, and look for frames that are in two splits."""
    dataset = _read(location)
    from sewerlens.datasets.check import check_dataset

    with _progress("Checking") as on_progress:
        findings = check_dataset(dataset, on_progress)
    _say_all(findings.notes)
    if as_json:
        result = {
            "classes": dataset.classes,
            "frames": {split: len(frames) for split, frames in dataset.splits.items()},
            "notes": dataset.notes + findings.notes,
            "leaks": [{split: str(path) for split, path in leak} for leak in findings.leaks],
        }
        print(json.dumps(result))
    else:
        print(printable(f"{_sizes(dataset)}; classes: {', '.join(dataset.classes)}"))
        for leak in findings.leaks:
            print(printable("leak: " + " and ".join(f"{path} ({split})" for split, path in leak)))
    if findings.leaks:
        raise DatasetError(
            f"{len(findings.leaks)} picture(s) leak between splits, which flatters every score; "
            "`sewerlens dataset split` keeps copies together"
        )
    say("No faults or leaks")


@commands.command()
def stats(
    location: options.DatasetPath,
    split: Annotated[str | None, typer.Option(help="Only this split.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also draw the figures.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Sizes, aspect ratios, class balance, boxes a frame, and where boxes lie."""
    dataset = _read(location, split)
    from sewerlens.datasets.stats import take_census

    with _progress("Measuring") as on_progress:
        whole, splits = take_census(dataset, on_progress)
    by_split = {name: census.to_dict() for name, census in splits.items()}
    result = whole.to_dict() | {"splits": by_split}
    if as_json:
        print(json.dumps(result))
    else:
        _print_stats(by_split | ({"total": result} if len(splits) > 1 else {}))
    if out:
        from sewerlens.datasets.figures import write_figures

        write_figures(whole, splits, out)
        with staged(out / "stats.json") as draft:
            draft.write_text(json.dumps(result) + "\n")
        say(f"Wrote {out}")


@commands.command()
def split(
    location: options.DatasetPath,
    out: Out,
    ratios: Annotated[
        str | None,
        typer.Option(help="For train, val and perhaps test: 8:1:1 (the default), 70/20/10, 4:1."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Instead, this many datasets for cross-validation.")
    ] = None,
    video: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Its first group, in a frame's path, names the video."),
    ] = None,
    to: To = "yolo",
    seed: Seed = 0,
) -> None:
    """Divide all the frames anew, keeping a video's frames and near-copies together."""
    if ratios and folds:
        raise UsageError("give --ratios or --folds, not both")
    try:
        shares = [
            float(one)
            for one in re.split(r"[:/,\s]+", (ratios or "8:1:1").replace("%", "").strip())
        ]
    except ValueError as error:
        raise UsageError(f"--ratios is like 8:1:1 or 70/20/10, not '{ratios}'") from error
    dataset = _read(location)
    from sewerlens.datasets.split import make_folds, split_dataset
    from sewerlens.datasets.write import check_new, write_dataset

    check_new(out, dataset)
    with _progress("Comparing") as on_progress:
        if folds:
            made = make_folds(dataset, folds, seed, video, on_progress)
            results = {f"fold-{number}": fold for number, fold in enumerate(made, 1)}
        else:
            results = {"": split_dataset(dataset, shares, seed, video, on_progress)}
    notes = []
    with staged(out) as draft, _progress("Writing") as on_progress:
        for name, result in results.items():
            notes += result.notes + write_dataset(result, draft / name, to, on_progress)
    _say_all(dict.fromkeys(notes))
    for name, result in results.items():
        print(printable(f"{out / name}: {_sizes(result)}"))


@commands.command()
def convert(location: options.DatasetPath, out: Out, to: To) -> None:
    """Write the same frames and splits in another format."""
    dataset = _read(location)
    from sewerlens.datasets.write import write_dataset

    with _progress("Writing") as on_progress:
        notes = write_dataset(dataset, out, to, on_progress)
    _say_all(notes)
    print(printable(f"{out}: {_sizes(dataset)}"))


@commands.command()
def augment(
    location: options.DatasetPath,
    out: Out,
    size: Annotated[int, typer.Option(min=32, max=8000, help="The side of every frame.")] = 416,
    copies: Annotated[
        int, typer.Option(min=1, max=100, help="How many training frames each becomes.")
    ] = 3,
    grey: Annotated[float, _share("The chance of losing colour.")] = 0.25,
    noise: Annotated[float, _share("The share of pixels that turn black or white.")] = 0.05,
    exposure: Annotated[float, _share("The most that brightness changes, either way.")] = 0.25,
    cutouts: Annotated[int, typer.Option(min=0, max=100, help="Black squares a frame.")] = 3,
    cutout_size: Annotated[float, _share("Their side, as a share of the frame's.")] = 0.1,
    mosaic: Annotated[bool, typer.Option(help="Join four frames in each new one.")] = True,
    to: To = "yolo",
    seed: Seed = 0,
) -> None:
    """Stretch every frame, and expand the train split as S-BIRD does."""
    dataset = _read(location)
    from sewerlens.datasets.augment import Expansion, augment_dataset

    expansion = Expansion(size, copies, grey, noise, exposure, cutouts, cutout_size, mosaic)
    with _progress("Augmenting") as on_progress:
        result = augment_dataset(dataset, out, expansion, seed, to, on_progress)
    _say_all(result.notes)
    print(printable(f"{out}: {_sizes(result)}"))


def _read(location: Path, only: str | None = None) -> "Dataset":
    require("evaluate", "Working with datasets")
    from sewerlens.datasets.dataset import standard_split_name
    from sewerlens.datasets.read import read_dataset

    dataset = read_dataset(location, [only] if only else None)
    _say_all(dataset.notes)
    if only:
        return replace(dataset, splits={standard_split_name(only): dataset.split(only)})
    return dataset


@contextmanager
def _progress(title: str) -> Iterator[Callable[[int, int], None]]:
    with progress_bar(title, 1) as show:
        yield lambda done, total: show(done / total, f"{done} of {total}")


def _say_all(notes: Iterable[str]) -> None:
    for note in notes:
        say(note)


def _sizes(dataset: "Dataset") -> str:
    return (
        ", ".join(f"{len(frames)} {split}" for split, frames in dataset.splits.items()) + " frames"
    )


def _print_stats(columns: dict[str, dict[str, Any]]) -> None:
    rows = {
        "frames": "{frames}",
        "sound frames": "{sound_frames}",
        "frames with a class and no box": "{tagged_frames}",
        "boxes": "{boxes}",
        "  difficult or crowd": "{difficult_or_crowd}",
        "  under 32x32": "{box_sizes[small]}",
        "  over 96x96": "{box_sizes[large]}",
        "boxes a frame": "{boxes_per_frame:.2f}",
        "mean frame size": "{mean_size[0]:.0f}x{mean_size[1]:.0f}",
        "megapixels": "{megapixels:.3f}",
        "aspect ratio": "{aspect_ratio:.3f}",
        "diagonal, pixels": "{diagonal:.0f}",
        "diagonal, degrees": "{diagonal_degrees:.1f}",
    }
    figures = list(columns.values())
    print_table(
        ("", *columns),
        ((name, *(text.format(**one) for one in figures)) for name, text in rows.items()),
    )
    print_table(
        ("boxes (frames)", *columns),
        (
            (name, *("{boxes} ({frames})".format(**one["classes"][name]) for one in figures))
            for name in figures[0]["classes"]
        ),
    )
