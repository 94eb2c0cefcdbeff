"""`sewerlens detect`."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable, progress_bar, say
from sewerlens.cli.tables import print_row
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.core.manifest import Manifest
    from sewerlens.detection.detect import Finding


def detect(
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Images, videos and folders.")
    ],
    as_json: options.AsJson = False,
    out: Annotated[Path | None, typer.Option(help="A folder for annotated pictures.")] = None,
    fps: Annotated[
        float,
        typer.Option(
            min=0, callback=options.finite, help="Frames to take from a second of video; 0 for all."
        ),
    ] = 2.0,
    codes: options.Codes = None,
    encoding: options.Encoding = None,
    min_score: options.MinScore = None,
    server: options.Server = None,
    model_name: options.ModelName = DEFAULT_MODEL_NAME,
    model: options.Model = None,
    precision: options.PrecisionChoice = None,
    triton_log: options.TritonLog = False,
) -> None:
    """Find defects in images, folders and videos."""
    from sewerlens.detection.connect import connect
    from sewerlens.detection.detect import Failure, detect_sources
    from sewerlens.detection.inputs import find_sources, passed_over_note
    from sewerlens.detection.pictures import PictureWriter

    recode = _recoder(codes, encoding) if codes else lambda finding: finding
    sources = find_sources(inputs, lambda source: say(passed_over_note(source)))
    positions = {source: position for position, source in enumerate(sources)}
    pictures = PictureWriter(out, sources) if out else None
    table = _Table(max(len(printable(source.path)) for source in sources))
    tally: Counter[str] = Counter()
    with (
        connect(
            server, model, model_name=model_name, precision=precision, triton_log=triton_log
        ) as client,
        progress_bar("Detecting", len(sources)) as show,
    ):
        for found in detect_sources(client, sources, fps, min_score):
            outcome = found if isinstance(found, Failure) else recode(found)
            if as_json:
                print(json.dumps(outcome.to_dict()))
            if isinstance(outcome, Failure):
                say(f"{outcome.source.path}: {outcome.error}")
                tally["failed"] += 1
                continue
            if not as_json:
                table.add(outcome)
            if pictures:
                pictures.write(outcome)
            tally["blank" if outcome.blank else "inspected"] += 1
            tally["flagged"] += bool(outcome.detections.defects)
            show(positions[outcome.source], "" if outcome.time is None else _clock(outcome.time))
        if tally["inspected"] + tally["blank"] and not as_json:
            say(_summary(tally, client.manifest, out))
    raise typer.Exit(1 if tally["failed"] else 0)


def _recoder(path: Path, encoding: str | None) -> Callable[["Finding"], "Finding"]:
    require("survey", "Reading a code table")
    from sewerlens.survey.codes import read_codes, recoded

    table = read_codes(path, encoding)
    return lambda finding: replace(finding, detections=recoded(finding.detections, table))


class _Table:
    """Prints each row as it comes, since a video can take minutes."""

    def __init__(self, source_width: int) -> None:
        self._source_width = max(source_width, len("source"))
        self._started = False

    def add(self, finding: "Finding") -> None:
        time = "" if finding.time is None else _clock(finding.time)
        for row in finding.detections.to_dict()["detections"]:
            box = " ".join(f"{corner:4.0f}" for corner in row["box"])
            self._row(
                finding.source.path,
                time,
                row["kind"],
                row["label"],
                row["code"],
                f"{row['score']:.2f}",
                box,
            )
        if not finding.detections and finding.time is None:
            self._row(finding.source.path, time, "", "nothing found")

    def _row(self, *cells: object) -> None:
        if not self._started:
            self._started = True
            self._row("source", "time", "kind", "label", "code", "score", "  x1   y1   x2   y2")
        widths = (self._source_width, 9, 7, 16, 4, 5, 0)
        print_row(cells, widths, left=range(len(widths)))


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def _summary(tally: Counter[str], manifest: "Manifest", out: Path | None) -> str:
    labels = (known.label for known in manifest.reported_classes)
    text = f"Defects in {tally['flagged']} of {tally['inspected']} frames"
    text += f" (looked for: {', '.join(labels)})."
    if tally["blank"]:
        text += f" {tally['blank']} more showed no pipe and were not inspected."
    return f"{text} Pictures are in {out}." if out else text
