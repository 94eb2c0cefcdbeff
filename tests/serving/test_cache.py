import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino
import pytest

from sewerlens.serving import cache
from sewerlens.serving.cache import cached
from sewerlens.serving.compiling import compile_cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "sewerlens/startup"


def test_an_entry_is_made_once_for_each_key_and_is_private(folder):
    assert cached({"a": 1}, lambda: b"first") == cached({"a": 1}, lambda: b"second") == b"first"
    assert cached({"a": 2}, lambda: b"second") == b"second"
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0] * 3


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"first", b"fir5t")),
        lambda path: path.chmod(0o666),
    ],
)
def test_an_entry_that_cannot_be_trusted_is_replaced(folder, spoil):
    cached("key", lambda: b"first")
    spoil(*folder.iterdir())
    assert cached("key", lambda: b"second") == cached("key", lambda: b"third") == b"second"


def test_another_users_entry_is_not_used(monkeypatch):
    cached("key", lambda: b"theirs")
    monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
    assert cached("key", lambda: b"ours") == b"ours"


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.parent.write_text("a file in the way")
    assert [cached("key", lambda made=made: made) for made in (b"1", b"2")] == [b"1", b"2"]


def test_without_a_home_nothing_is_written_beside_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert cached("key", lambda: b"made") == b"made"
    assert not list(tmp_path.iterdir())


def test_many_may_write_and_read_at_once(folder):
    content = os.urandom(1 << 20)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda at: cached(at // 8, lambda: content), range(32))) == {content}
    assert len(list(folder.iterdir())) == 4


def test_what_was_used_longest_ago_goes_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 300)
    for age, key in enumerate("ab"):
        cached(key, lambda: bytes(100))
        os.utime(folder / cache.entry_name(key), (age, age))
    (folder / "gone").symlink_to("nowhere")  # Like one that another process has just removed.
    for key in "ac":
        cached(key, lambda: bytes(100))
    assert {path.name for path in folder.iterdir()} == {"gone", *map(cache.entry_name, "ac")}


def test_a_compiled_graph_is_kept_for_its_settings_and_processor(monkeypatch):
    def compiled(threads):
        given = openvino.opset13.parameter([2], np.float32)
        graph = openvino.Model([openvino.opset13.relu(given)], [given])
        model, was_cached = compile_cached(
            "relu", lambda _: graph, {"INFERENCE_NUM_THREADS": threads}
        )
        assert model(np.float32([-1, 2]))[0].tolist() == [0, 2]
        return was_cached

    assert [compiled(1), compiled(1), compiled(2)] == [False, True, False]
    monkeypatch.setattr("sewerlens.serving.compiling._processor", lambda: ["another"])
    assert not compiled(1)
