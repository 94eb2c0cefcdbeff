"""`sewerlens watch`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated

import typer

from sewerlens.cli import options
from sewerlens.cli.console import say
from sewerlens.core.extras import require

_ANSWER_SECONDS = 5.0


def watch(
    source: Annotated[
        str,
        typer.Argument(help="An RTSP or HTTP address, a camera (0, /dev/video0), or a video file."),
    ],
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Of the page; 0 picks a free one.")
    ] = 8080,
    camera_cert: Annotated[
        Path | None,
        typer.Option(metavar="PEM", help="A self-signed camera's certificate, to be trusted."),
    ] = None,
    camera_cert_name: Annotated[
        str | None,
        typer.Option(help="The name in that certificate, if it is not the camera's host."),
    ] = None,
    codes: options.Codes = None,
    encoding: options.Encoding = None,
    min_score: options.MinScore = None,
    server: options.Server = None,
    model_names: options.ModelNames = None,
    models: options.Models = None,
    triton_log: options.TritonLog = False,
) -> None:
    """Inspect a live camera: boxes in a browser, and observations as JSON lines."""
    require("survey", "Watching")
    from sewerlens.detection.connect import connect_all
    from sewerlens.survey.codes import read_codes
    from sewerlens.survey.live.page import serve_page
    from sewerlens.survey.live.watch import Watch
    from sewerlens.video.live import LiveSource

    table = read_codes(codes, encoding) if codes else None
    camera = LiveSource(source, camera_cert, camera_cert_name)
    connection = connect_all(
        server, models or (), model_names or (), triton_log=triton_log, timeout=_ANSWER_SECONDS
    )
    with contextlib.suppress(KeyboardInterrupt), connection as clients:
        live = Watch(camera, clients, min_score, table)
        with serve_page(live, port) as address, camera:
            say(f"Watching {camera.name} at {address}")
            told = None
            try:
                for observations in live.steps():
                    for observation in observations:
                        print(json.dumps(observation))
                    if (status := live.status) != told:
                        say(f"{camera.name}: {status}")
                        told = status
            finally:
                for gap in live.gaps.recent:
                    say(f"Not inspected from {gap.start_time} to {gap.end_time} s: {gap.reason}")
