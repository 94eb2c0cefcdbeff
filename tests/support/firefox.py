"""Drives Debian's Firefox through WebDriver BiDi, since Playwright needs a build of its own."""

import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest
import websocket


class FirefoxTab:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def press(self, keys):
        presses = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self._call("input.performActions", context=self._context, actions=[keyboard])

    def evaluate(self, expression):
        answer = self._call(
            "script.evaluate",
            expression=f"JSON.stringify({expression})",
            target={"context": self._context},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def firefox(folder):
    """A tab in a fresh profile. Downloads go to `folder`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        (pytest.fail if os.getenv("CI") else pytest.skip)("Firefox is not installed")
    preferences = {
        "browser.download.dir": str(folder),
        "browser.download.folderList": 2,
        # So that it calls nobody in the background.
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    (profile := folder / "profile").mkdir(parents=True)
    lines = (f"user_pref({json.dumps(item)[1:-1]});\n" for item in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            socket = websocket.create_connection(f"{address}/session", 120, suppress_origin=True)
            with closing(socket):
                yield FirefoxTab(socket)
        finally:
            process.terminate()
