"""Serves the live page, on loopback only."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sewerlens.core.errors import ServerError
from sewerlens.survey.live.watch import Watch
from sewerlens.survey.records import labels_of
from sewerlens.survey.report.rendering import template

_LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def serve_page(watch: Watch, port: int) -> Iterator[str]:
    """Gives the page's address, and serves it for as long as the block lasts."""
    looked_for = labels_of(watch.detectors.models)
    page = template("live.html").render(source=watch.source.name, looked_for=looked_for).encode()
    routes = {
        "/": ("text/html; charset=utf-8", lambda: page),
        "/state": ("application/json", lambda: json.dumps(watch.state()).encode()),
        "/frame.jpg": ("image/jpeg", watch.picture),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another site could otherwise point its own name at this machine and see the camera.
            if self.headers.get("Host", "").partition(":")[0] not in (_LOOPBACK, "localhost"):
                return self.send_error(HTTPStatus.FORBIDDEN)
            kind, make = routes.get(self.path.partition("?")[0], ("", lambda: None))
            if (body := make()) is None:
                return self.send_error(HTTPStatus.NOT_FOUND)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            with contextlib.suppress(ConnectionError):  # The tab was closed.
                self.end_headers()
                self.wfile.write(body)
            return None

        def log_message(self, format: str, *args: Any) -> None:
            """The page asks many times a second."""

    try:
        server = ThreadingHTTPServer((_LOOPBACK, port), Handler)
    except OSError as error:
        raise ServerError(f"cannot serve the page on port {port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.server_port}/"
        finally:
            server.shutdown()
