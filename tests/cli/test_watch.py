import json
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from sewerlens.video.live import LiveSource
from support.commands import COMMAND, json_lines, sewerlens, wait_until
from support.pictures import jpeg, view
from support.videos import write_video


@contextmanager
def camera():
    """An MJPEG camera on loopback. It shows `shown[0]`, and drops the line while that is None."""
    shown = [jpeg(None)]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                while data := shown[0]:
                    head = "--frame\r\nContent-Type: image/jpeg\r\n"
                    head += f"Content-Length: {len(data)}\r\n\r\n"
                    self.wfile.write(head.encode() + data + b"\r\n")
                    time.sleep(0.04)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        try:
            yield f"http://crew:secret@127.0.0.1:{http.server_port}/video", shown
        finally:
            shown[0] = None
            http.shutdown()


def test_a_stream_is_shown_reported_and_reconnected(server, page):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        camera() as (url, shown),
        subprocess.Popen(
            [*COMMAND, "watch", url, "--port=0", "--server", server], **pipes
        ) as watch,
    ):
        try:
            greeting = watch.stderr.readline()
            page.goto(address := greeting.split()[-1])
            expect(page.locator("#status")).to_have_text("Inspecting.")
            page.wait_for_function("() => document.getElementById('view').naturalWidth == 640")
            shown[0] = None
            expect(page.locator("#status")).to_contain_text("Nothing is being inspected")
            expect(page.locator("#gaps tbody tr").first).to_be_visible()
            shown[0] = jpeg("obstacle")
            expect(page.locator("#observations tbody")).to_contain_text("obstacle")
            expect(page.locator("h1")).to_have_text(url.replace("crew:secret@", ""))
            assert "secret" not in page.content()
            with pytest.raises(urllib.error.HTTPError, match="403"):
                urllib.request.urlopen(
                    urllib.request.Request(address, headers={"Host": "other.test"})
                )
        finally:
            watch.terminate()
        output, messages = watch.communicate(timeout=60)
    [observation] = map(json.loads, output.splitlines())
    assert (observation["label"], observation["code"], watch.returncode) == ("obstacle", "BBE", 0)
    assert "secret" not in greeting + messages
    assert "Not inspected from" in messages
    expect(page.locator("#status")).to_contain_text("The watch was stopped.")


def test_a_slow_reader_gets_the_newest_frame_and_no_backlog(tmp_path):
    pictures = [view(size=(64, 48)).pixels] * 9 + [view(size=(64, 48)).pixels * 0]
    with LiveSource(str(write_video(tmp_path / "a.mp4", pictures))) as source:
        wait_until(lambda: source.ended)
        assert source.newest(0).pixels.max() < 10
        assert source.newest(0) is None


def test_a_file_is_played_once(server, tmp_path, monkeypatch):
    def in_step(source, container, played=LiveSource._frames):
        """The film's clock waits for each frame to be taken, so a slow machine drops none."""
        for frame in played(source, container):
            yield frame
            wait_until(lambda: source._newest is None)
            clock.now += 1 / 5

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("sewerlens.video.live.time", clock)
    monkeypatch.setattr(LiveSource, "_frames", in_step)
    video = write_video(tmp_path / "a.mp4", [view().pixels] * 20, rate=5)
    done = sewerlens("watch", video, "--port=0", "--server", server)
    assert ([one["label"] for one in json_lines(done.stdout)], done.returncode) == (["obstacle"], 0)
    assert sewerlens("watch", "nothing.mp4").returncode == 2
