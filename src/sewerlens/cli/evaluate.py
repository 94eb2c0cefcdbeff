"""`sewerlens evaluate`."""

import itertools
import json
from pathlib import Path
from typing import Annotated

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, progress_bar, say
from sewerlens.cli.evaluation_tables import print_comparison, print_evaluation
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.core.extras import require
from sewerlens.core.files import UniqueNames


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
    from sewerlens.detection.connect import connect_all
    from sewerlens.jobs.evaluate import Trial, announce_unknown

    trial = Trial.read(location, split, include, min_score, threshold, say)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with (
        connect_all(
            server, models or [], model_names or [], precision=precision, triton_log=triton_log
        ) as clients,
        progress_bar("Evaluating", len(trial.frames) * len(clients)) as show,
    ):
        done = itertools.count(1)
        names = _names([client.model_name for client in clients], None if model_names else models)
        results = [
            trial.run(client, lambda: show(next(done), ""), name)
            for client, name in zip(clients, names, strict=True)
        ]

    for result in results:
        announce_unknown(result, say)
        if as_json:
            print(json.dumps(result.to_dict()))
        else:
            title = f"{printable(result.name)} is model" if result.name else "Model"
            print(
                f"{title} {result.model_id}, {result.precision.upper()}, {len(trial.frames)} frames"
            )
        if out:
            result.save(folder := out / (result.name or ""), worst)
            say(f"Wrote {folder}")
    if as_json:
        return
    if len(results) > 1:
        print_comparison({str(result.name): result.evaluation for result in results})
    else:
        print_evaluation(results[0].evaluation)


def _names(served: list[str], folders: list[Path] | None) -> list[str | None]:
    """What tells several models apart, also as the names of folders. One alone needs none."""
    if len(served) == 1:
        return [None]
    given = [folder.absolute().name for folder in folders] if folders else served
    taken = UniqueNames()
    return [taken.claim(Path(name)).name for name in given]
