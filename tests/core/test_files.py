from pathlib import Path

import pytest

from sewerlens.core.files import IMAGE_SUFFIXES, UniqueNames, find_files, staged


def test_images_are_found_in_natural_order(tmp_path):
    (tmp_path / "b 管").mkdir()
    for name in ("a10.jpg", "a2.JPG", "._a2.jpg", "Thumbs.db", "b 管/é.png"):
        (tmp_path / name).touch()
    (tmp_path / "b 管" / "loop").symlink_to(tmp_path)
    found = [str(path.relative_to(tmp_path)) for path in find_files(tmp_path, IMAGE_SUFFIXES)]
    assert found == ["a2.JPG", "a10.jpg", "b 管/é.png"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")

    def write():
        with staged(target) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_names_never_clash():
    names = UniqueNames()
    assert [str(names.claim(Path(name))) for name in ("a", "A", "a-2")] == ["a", "A-2", "a-2-2"]
