"""`sewerlens evaluate`."""

import itertools
import json
from fnmatch import fnmatch
from typing import Annotated

import typer

from sewerlens.cli import options
from sewerlens.cli.console import print_accuracy, progress_bar, say
from sewerlens.core.contract import DEFAULT_MODEL_NAME, EVALUATION_MIN_SCORE
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require


def evaluate(
    location: options.DatasetPath,
    split: Annotated[str, typer.Option(help="train, val or test.")] = "val",
    include: Annotated[
        str, typer.Option(help="Only files whose names match, such as '0*.jpg'.")
    ] = "*",
    as_json: options.AsJson = False,
    min_score: Annotated[
        float,
        typer.Option(min=0, max=1, callback=options.finite, help="The lowest score to count."),
    ] = EVALUATION_MIN_SCORE,
    server: options.Server = None,
    model_name: options.ModelName = DEFAULT_MODEL_NAME,
    model: options.Model = None,
    precision: options.PrecisionChoice = None,
    triton_log: options.TritonLog = False,
) -> None:
    """Measure COCO mAP on labelled frames, through Triton."""
    require("evaluate", "Evaluation")
    from sewerlens.datasets.yolo import read_yolo
    from sewerlens.detection import evaluate as job
    from sewerlens.detection.connect import connect

    dataset = read_yolo(location, [split])
    for note in dataset.notes:
        say(note)
    frames = [frame for frame in dataset.split(split) if fnmatch(frame.path.name, include)]
    if not frames:
        raise UsageError(f"no '{split}' frame's name matches '{include}'")
    with (
        connect(
            server, model, model_name=model_name, precision=precision, triton_log=triton_log
        ) as client,
        progress_bar("Evaluating", len(frames)) as show,
    ):
        done = itertools.count(1)
        result = job.evaluate(
            client, frames, dataset.classes, min_score, lambda: show(next(done), "")
        )
        manifest = client.manifest
    if result.unknown:
        say(f"Not scored, since the model has no such class: {', '.join(result.unknown)}")
    if as_json:
        served = {"model_id": manifest.model_id, "precision": manifest.precision}
        print(json.dumps(served | result.accuracy.model_dump() | {"not_scored": result.unknown}))
    else:
        print(f"Model {manifest.model_id}, {manifest.precision.upper()}, {len(frames)} frames")
        print_accuracy(result.accuracy)
