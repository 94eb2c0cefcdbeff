"""`sewerlens evaluate`."""

import itertools
import json
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, progress_bar, say
from sewerlens.cli.evaluation_tables import print_comparison, print_evaluation
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require
from sewerlens.core.files import UniqueNames, staged

if TYPE_CHECKING:
    from sewerlens.metrics.evaluation import Evaluation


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
    model_names: options.ModelNames = None,
    models: options.Models = None,
    precision: options.PrecisionChoice = None,
    triton_log: options.TritonLog = False,
) -> None:
    """Measure AP, and the defective and sound frames flagged, through Triton.

    Several models are compared side by side.
    """
    require("evaluate", "Evaluation")
    from sewerlens.datasets.dataset import UNSPLIT
    from sewerlens.datasets.read import read_dataset
    from sewerlens.detection import evaluate as job
    from sewerlens.detection.connect import connect_all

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
    with connect_all(
        server, models or [], model_names or [], precision=precision, triton_log=triton_log
    ) as clients:
        done = itertools.count(1)
        with progress_bar("Evaluating", len(frames) * len(clients)) as show:
            results = [
                job.evaluate(
                    client,
                    frames,
                    dataset.classes,
                    min_score,
                    lambda: show(next(done), ""),
                    threshold,
                )
                for client in clients
            ]
        manifests = [client.manifest for client in clients]

    given = model_names or [model.absolute().name for model in models or []] or ["model"]
    taken = UniqueNames()
    names = [
        taken.claim(Path(name)).name for name in (dict.fromkeys(given) if model_names else given)
    ]
    for name, manifest, result in zip(names, manifests, results, strict=True):
        several = len(results) > 1
        if result.unknown:
            whose = name if several else "the model"
            say(f"No AP, since {whose} has no such class: {', '.join(result.unknown)}")
        figures = {"model_id": manifest.model_id, "precision": manifest.precision}
        figures |= ({"model": name} if several else {}) | result.to_dict()
        if as_json:
            print(json.dumps(figures))
        else:
            title = f"{printable(name)} is model" if several else "Model"
            print(
                f"{title} {manifest.model_id}, {manifest.precision.upper()}, {len(frames)} frames"
            )
        if out:
            _write_files(result, figures, out / name if several else out, worst)
    if as_json:
        return
    if len(results) > 1:
        print_comparison(dict(zip(names, results, strict=True)))
    else:
        print_evaluation(results[0])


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
