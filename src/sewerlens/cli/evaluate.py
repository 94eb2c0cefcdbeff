"""`sewerlens evaluate`."""

import itertools
import json
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sewerlens.cli import options
from sewerlens.cli.console import progress_bar, say
from sewerlens.cli.tables import print_table
from sewerlens.core.contract import DEFAULT_MODEL_NAME, EVALUATION_MIN_SCORE
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require
from sewerlens.core.files import staged

if TYPE_CHECKING:
    from sewerlens.metrics.evaluation import Evaluation

_OTHER_THRESHOLDS = (0.1, 0.2, 0.3, 0.5, 0.7)


def evaluate(
    location: options.DatasetPath,
    split: Annotated[
        str | None,
        typer.Option(help="train, val or test; by default val, or all if there are none."),
    ] = None,
    include: Annotated[
        str, typer.Option(help="Only files whose names match, such as '0*.jpg'.")
    ] = "*",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write curves, the confusion matrix and worst frames."),
    ] = None,
    worst: Annotated[
        int, typer.Option(min=0, help="How many misses, and false alarms, to draw.")
    ] = 24,
    as_json: options.AsJson = False,
    min_score: Annotated[
        float,
        typer.Option(
            min=0, max=1, callback=options.finite, help="The lowest score that AP counts."
        ),
    ] = EVALUATION_MIN_SCORE,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            callback=options.finite,
            help="The score that flags a frame; by default the model's.",
        ),
    ] = None,
    server: options.Server = None,
    model_name: options.ModelName = DEFAULT_MODEL_NAME,
    model: options.Model = None,
    precision: options.PrecisionChoice = None,
    triton_log: options.TritonLog = False,
) -> None:
    """Measure AP, and the defective and sound frames flagged, through Triton."""
    require("evaluate", "Evaluation")
    from sewerlens.datasets.dataset import UNSPLIT
    from sewerlens.datasets.read import read_dataset
    from sewerlens.detection import evaluate as job
    from sewerlens.detection.connect import connect

    dataset = read_dataset(location, [split or "val"])
    if not split:
        split = UNSPLIT if list(dataset.splits) == [UNSPLIT] else "val"
    for note in dataset.notes:
        say(note)
    frames = [frame for frame in dataset.split(split) if fnmatch(frame.path.name, include)]
    if not frames:
        raise UsageError(f"no '{split}' frame's name matches '{include}'")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with (
        connect(
            server, model, model_name=model_name, precision=precision, triton_log=triton_log
        ) as client,
        progress_bar("Evaluating", len(frames)) as show,
    ):
        done = itertools.count(1)
        result = job.evaluate(
            client, frames, dataset.classes, min_score, lambda: show(next(done), ""), threshold
        )
        manifest = client.manifest
    if result.unknown:
        say(f"No AP, since the model has no such class: {', '.join(result.unknown)}")
    figures = {"model_id": manifest.model_id, "precision": manifest.precision} | result.to_dict()
    if as_json:
        print(json.dumps(figures))
    else:
        print(f"Model {manifest.model_id}, {manifest.precision.upper()}, {len(frames)} frames")
        _print_precision(figures)
        _print_flagged(result)
    if out:
        _write_files(result, figures, out, worst)


def _print_precision(figures: dict[str, Any]) -> None:
    rows: list[tuple[Any, ...]] = [
        (name, one["boxes"], one["ap50"], one["ap50_95"], one["voc_ap"], one["voc11_ap"])
        for name, one in figures["classes"].items()
    ]
    if rows:
        means = (figures[key] for key in ("map50", "map50_95", "voc_map", "voc11_map"))
        rows.append((f"mean of {len(rows)}", sum(row[1] for row in rows), *means))
        print_table(
            ("class", "boxes", "AP50", "AP50-95", "VOC", "VOC-11"),
            ((*row[:2], *(f"{value:.3f}" for value in row[2:])) for row in rows),
        )


def _print_flagged(result: "Evaluation") -> None:
    def share(part: int, whole: int) -> str:
        return f"{part} of {whole} ({part / whole:4.0%})" if whole else "no such frames"

    others = (one for one in _OTHER_THRESHOLDS if one >= min(result.min_score, result.threshold))
    print_table(
        ("threshold", "defective frames flagged", "sound frames flagged"),
        (
            (
                f"{one.threshold:.3g}{' (in use)' if one.threshold == result.threshold else ''}",
                share(one.defective_flagged, one.defective),
                share(one.sound_flagged, one.sound),
            )
            for one in map(result.top_scores.at, sorted({*others, result.threshold}))
        ),
    )


def _write_files(result: "Evaluation", figures: dict[str, Any], out: Path, worst: int) -> None:
    from sewerlens.detection.mistakes import write_mistakes
    from sewerlens.metrics.figures import write_figures

    curves = {
        name: {key: values.astype(float).round(4).tolist() for key, values in vars(curve).items()}
        for name, curve in result.curves.items()
    }
    with staged(out / "evaluation.json") as draft:
        draft.write_text(json.dumps(figures | {"curves": curves}) + "\n")
    write_figures(result, out)
    write_mistakes(result, out, worst)
    say(f"Wrote {out}")
