"""Serves the live page, on loopback only."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sewerlens.core.errors import ServerError
from sewerlens.survey.live.watch import Watch
from sewerlens.survey.report.rendering import template

_LOOPBACK = "127.0.0.1"
_EVENT_SECONDS = 0.06
_FAREWELL_SECONDS = 2.0


@contextlib.contextmanager
def serve_page(watch: Watch, port: int) -> Iterator[str]:
    """Gives the page's address, and serves it for as long as the block lasts."""
    page = template("live.html").render().encode()
    listeners: list[threading.Thread] = []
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
            if self.path == "/events":
                return self._stream_state()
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

        def _stream_state(self) -> None:
            """Pushed, so that even a tab in the background hears how the watch ended."""
            listeners.append(threading.current_thread())
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            sent: dict[str, Any] = {}
            with contextlib.suppress(ConnectionError):
                self.end_headers()
                while not sent.get("ended"):
                    time.sleep(_EVENT_SECONDS)
                    state = watch.state()
                    news = {name: now for name, now in state.items() if now != sent.get(name)}
                    self.wfile.write(f"retry: 500\ndata: {json.dumps(news)}\n\n".encode())
                    sent = state
            listeners.remove(threading.current_thread())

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
        except Exception:
            watch.end("SewerLens failed: see its terminal")
            raise
        finally:
            watch.end("the watch was stopped")
            for listener in listeners.copy():
                listener.join(_FAREWELL_SECONDS)
            server.shutdown()
