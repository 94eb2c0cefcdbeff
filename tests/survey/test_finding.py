import numpy as np
import pytest

from sewerlens.core.errors import VideoError
from sewerlens.survey.archive.finding import find_surveys
from sewerlens.video.reader import VideoReader
from support.videos import write_video

PICTURES = list(np.random.default_rng(0).integers(256, size=(5, 120, 160, 3), dtype=np.uint8))


def found_in(*inputs):
    notes = []
    return [files.path.name for files, _ in find_surveys(inputs, notes.append)], notes


def test_videos_are_told_by_content_and_other_large_files_are_named(tmp_path):
    write_video(tmp_path / "a.dav", PICTURES, container="h264")
    write_video(tmp_path / "AVSEQ01.DAT", PICTURES, "mpeg1video", container="vcd")
    write_video(tmp_path / "no suffix", PICTURES, container="mp4")
    (tmp_path / "locked.sdv").write_bytes(np.random.default_rng(0).bytes(1 << 20))
    (tmp_path / "notes.txt").write_text("MH12 to MH13\n" * 1000)
    names, [note] = found_in(tmp_path)
    assert names == ["a.dav", "AVSEQ01.DAT", "no suffix"]
    assert "locked.sdv: passed over" in note


def test_a_dvd_title_is_one_survey_and_a_menu_is_none(tmp_path):
    for name in ("VIDEO_TS", "VTS_01_0", "VTS_01_1", "VTS_01_2", "vts_02_1", "vts_02_2"):
        (tmp_path / f"{name}.VOB").write_text(name)
    titles = ["VTS_01_1.VOB", "vts_02_1.VOB"]
    assert found_in(tmp_path)[0] == found_in(*sorted(tmp_path.glob("*_[12].VOB")))[0] == titles


@pytest.mark.parametrize("name", ["loop", "loop.mp4"])
def test_a_link_to_itself_fails_alone(tmp_path, name):
    write_video(tmp_path / "a.mp4", PICTURES)
    (tmp_path / name).symlink_to(name)
    assert found_in(tmp_path) == (["a.mp4", name], [])
    with pytest.raises(VideoError, match="symbolic links"):
        VideoReader(tmp_path / name)
