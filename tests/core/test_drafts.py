import subprocess
import sys

import pytest

from sewerlens.core import drafts
from sewerlens.core.files import staged

WRITER = """
import sys
from pathlib import Path
from sewerlens.core.files import staged
with staged(Path(sys.argv[1])) as draft:
    draft.write_text("whole")
    print(flush=True)
    input()
"""


def writer(path):
    process = subprocess.Popen([sys.executable, "-c", WRITER, path], stdin=-1, stdout=-1)
    process.stdout.readline()
    return process


def test_a_killed_writers_draft_is_cleared_and_a_live_ones_is_not(tmp_path):
    with writer(tmp_path / "live") as live, writer(tmp_path / "killed") as killed:
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.iterdir())) == 2
        with staged(tmp_path / "next") as draft:
            draft.touch()
        live.communicate(b"\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["live", "next"]
    assert (tmp_path / "live").read_text() == "whole"


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_folder_is_replaced_whole(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(drafts, "_RENAME_EXCHANGE", -1)
    (tmp_path / "out/old").mkdir(parents=True)
    with staged(tmp_path / "out") as draft:
        (draft / "new").mkdir(parents=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out"]


def test_a_folder_that_was_moved_aside_for_nothing_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "_RENAME_EXCHANGE", -1)
    (tmp_path / "out/old").mkdir(parents=True)
    with pytest.raises(FileNotFoundError), drafts.draft_folder(tmp_path, tmp_path) as folder:
        drafts.replace_folder(folder / "never written", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "out"]
