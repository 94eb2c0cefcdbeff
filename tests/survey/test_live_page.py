import socket
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

from playwright.sync_api import expect

from sewerlens import Client
from sewerlens.survey.live.gaps import GapLog
from sewerlens.survey.live.page import serve_page
from sewerlens.survey.live.watch import Watch
from sewerlens.video.live import LiveSource
from support.commands import COMMAND, wait_until
from support.pictures import view
from support.videos import write_video

PATIENT = {"timeout": 60_000}
CHANGES = """() => {
  window.changes = 0;
  const options = { childList: true, subtree: true, characterData: true };
  for (const text of document.querySelectorAll("h1, #status, #looked-for, #observations"))
    new MutationObserver(() => window.changes++).observe(text, options);
}"""


@contextmanager
def relay(server):
    """The server's address by way of a line that carries nothing while `is_open` is clear."""
    is_open, (host, port) = threading.Event(), server.rsplit(":", 1)
    is_open.set()

    def carry(source, target):
        with suppress(OSError), closing(source):
            while (data := source.recv(1 << 16)) and is_open.wait():
                target.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((host, port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=carry, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", is_open
        finally:
            is_open.set()


def test_a_gap_runs_from_the_last_inspected_frame_to_the_next():
    log = GapLog()
    for time, reason in [(1, None), (3, "dark"), (4, "dark"), (6, "lost"), (7, None), (9, None)]:
        log.note(time, reason)
    gaps = [(gap.start_time, gap.end_time, gap.reason) for gap in log.recent]
    assert (gaps, log.seconds) == ([(1, 4, "dark"), (4, 7, "lost")], 6)
    log.note(30, None)
    assert (log.recent[-1].start_time, log.recent[-1].end_time, log.seconds) == (9, 30, 27)


def test_the_picture_moves_while_the_server_is_away(server, page, tmp_path):
    video = write_video(tmp_path / "a.mp4", [view(None, size=(64, 48)).pixels] * 1200, rate=10)
    stop = threading.Event()
    with relay(server) as (address, is_open), Client(address, timeout=120) as client:
        watch = Watch(source := LiveSource(str(video)), [client], 1)
        with serve_page(watch, 0) as url, source:
            worker = threading.Thread(target=lambda: any(stop.is_set() for _ in watch.steps()))
            worker.start()
            try:
                page.goto(url)
                expect(page.locator("#status")).to_have_text("Inspecting.", **PATIENT)
                expect(page.locator("#looked-for")).to_contain_text("Too little pipe")
                is_open.clear()
                expect(page.locator("#status")).to_contain_text("server does not", **PATIENT)
                page.evaluate(CHANGES)
                before = watch.state()
                page.wait_for_function(
                    "least => +byId('view').src.split('?')[1] > least", arg=before["pictures"] + 5
                )
                assert (watch.state()["frames"], page.evaluate("changes")) == (before["frames"], 0)
                is_open.set()
                expect(page.locator("#status")).to_have_text("Inspecting.", **PATIENT)
                expect(page.locator("#gaps tbody")).to_contain_text("the server does not answer")
                assert watch.gaps.seconds >= 2
            finally:
                is_open.set()
                stop.set()
                worker.join()


def test_an_open_page_tells_a_finished_file_from_a_crash_and_names_each_source(
    client, page, tmp_path
):
    port, pictures = 0, [view(None, size=(64, 48)).pixels] * 2
    for name, ending in [("a.mp4", "played to its end"), ("b.mp4", "SewerLens failed")]:
        source = LiveSource(str(write_video(tmp_path / name, pictures)))
        watch = Watch(source, [client], 1)
        with suppress(MemoryError), serve_page(watch, port) as url, source:
            if not port:
                page.goto(url)
                port = int(url.strip("/").rpartition(":")[2])
            expect(page.locator("h1")).to_contain_text(name, **PATIENT)
            if name == "b.mp4":
                raise MemoryError
            wait_until(lambda source=source: source.ended)
            list(watch.steps())
        expect(page.locator("#status")).to_contain_text(ending)


def test_a_watch_that_is_killed_does_not_look_finished(server, page, tmp_path):
    video = write_video(tmp_path / "a.mp4", [view(None, size=(64, 48)).pixels] * 120, rate=1)
    command = [*COMMAND, "watch", video, "--port=0", "--server", server]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watch:
        try:
            page.goto(watch.stderr.readline().split()[-1])
            expect(page.locator("h1")).to_contain_text("a.mp4", **PATIENT)
        finally:
            watch.kill()
    expect(page.locator("#status.alert")).to_contain_text("may have crashed")
