import socket
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from sewerlens.core.errors import InputError, VideoError
from sewerlens.video.excerpts import read_excerpts
from sewerlens.video.reader import VideoReader, read_in_groups
from sewerlens.video.writer import VideoWriter
from support.pictures import view
from support.videos import STEADY_GROUPS, join_tracks, write_video

SCENE = view("roots", (160, 120)).pixels


def numbered(count):
    """Pictures whose corner's brightness gives their index."""
    pictures = [np.roll(SCENE, index, axis=1) for index in range(count)]
    for index, picture in enumerate(pictures):
        picture[:32, :32] = 20 + 2 * index
    return pictures


def index_of(frame):
    return (frame.pixels[8:24, 8:24].mean() - 20) / 2


def read(path, rate=2):
    with VideoReader(path) as video:
        return list(video.frames(rate)), video


KINDS = [
    ("libx264", "mp4"),
    ("libx264", "mov"),
    ("libx264", "mkv"),
    ("libx264", "ts"),
    ("libx264", "avi"),
    ("libx265", "mp4"),
    ("mpeg1video", "mpg"),
    ("mpeg2video", "mpg"),
    ("mpeg4", "avi"),
    ("mjpeg", "avi"),
    ("wmv2", "asf"),
]


@pytest.mark.parametrize("audio_seconds", [0, 6])
@pytest.mark.parametrize(("codec", "suffix"), KINDS)
def test_codecs_and_containers_give_the_same_frames(tmp_path, codec, suffix, audio_seconds):
    if audio_seconds and suffix == "asf":
        audio_seconds = 3  # ASF states one length for all of its streams.
    path = write_video(tmp_path / f"a.{suffix}", numbered(75), codec, audio_seconds=audio_seconds)
    frames, video = read(path)
    assert video.fault() is None
    assert [frame.time for frame in frames[:6]] == pytest.approx(np.arange(6) / 2, abs=0.09)
    assert [index_of(frame) for frame in frames[:6]] == pytest.approx(np.arange(6) * 12.5, abs=3)


def test_times_come_from_timestamps(tmp_path):
    times = [100, 100.1, 100.2, 101.5, 101.6, 104]
    frames, video = read(write_video(tmp_path / "a.ts", numbered(6), times=times), rate=0)
    assert [frame.time for frame in frames] == pytest.approx(np.subtract(times, 100))
    assert video.fault() is None


def test_recordings_joined_end_to_end_are_read_whole(tmp_path):
    part = write_video(tmp_path / "part.mpg", numbered(75), "mpeg2video").read_bytes()
    (tmp_path / "joined.mpg").write_bytes(part + part)
    frames, _ = read(tmp_path / "joined.mpg", rate=1)
    assert [frame.time for frame in frames] == pytest.approx(range(6), abs=0.1)


def test_pictures_have_the_display_shape(tmp_path):
    wide = write_video(tmp_path / "wide.mp4", [SCENE] * 3, pixel_aspect=Fraction(16, 15))
    assert read(wide)[0][0].pixels.shape == (120, 171, 3)
    turned = write_video(tmp_path / "turned.mp4", [np.rot90(SCENE, -1)] * 3, rotation=90)
    assert cv2.absdiff(read(turned)[0][0].pixels, SCENE).mean() < 6


@pytest.mark.parametrize(("codec", "suffix"), [("mpeg2video", "mpg"), ("libx264", "mp4")])
def test_interlaced_video_is_real_and_not_combed(tmp_path, codec, suffix):
    woven = SCENE.copy()
    woven[1::2] = np.roll(SCENE, 40, axis=1)[1::2]
    path = write_video(
        tmp_path / f"a.{suffix}", [woven] * 5, codec, options={"flags": "+ildct+ilme"}
    )
    assert cv2.absdiff(woven, SCENE).mean() > 12
    assert cv2.absdiff(read(path)[0][0].pixels, SCENE).mean() < 8


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "mkv"), ("mpeg4", "avi")])
def test_a_cut_video_gives_its_start_and_states_the_rest(tmp_path, codec, suffix):
    path = write_video(tmp_path / f"a.{suffix}", numbered(100), codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, video = read(path)
    [(start, end)] = video.gaps
    assert frames[-1].time < start < 2.6
    assert end == pytest.approx(4, abs=0.1)
    assert "not inspected" in str(video.fault())


@pytest.mark.parametrize(
    ("codec", "suffix"),
    [
        ("libx264", "mp4"),
        ("libx264", "ts"),
        ("libx264", "mkv"),
        ("mpeg2video", "mpg"),
        ("mpeg4", "avi"),
    ],
)
def test_damage_in_the_middle_is_stated_and_the_rest_is_read(tmp_path, codec, suffix):
    path = write_video(tmp_path / f"a.{suffix}", numbered(110), codec)
    data = bytearray(path.read_bytes())
    data[len(data) * 4 // 10 : len(data) // 2] = bytes(len(data) // 2 - len(data) * 4 // 10)
    path.write_bytes(data)
    frames, video = read(path, rate=0)
    assert video.fault()
    assert index_of(frames[-1]) == pytest.approx(109, abs=2)
    assert 1 < video.gaps[0][0] < video.gaps[0][1] < 3.5
    assert video.gaps[0][0] < 2.4
    assert [index_of(one) for one in frames] == pytest.approx([25 * f.time for f in frames], abs=3)


def test_nothing_is_timed_after_damage_in_an_avi_that_also_lost_its_index(tmp_path):
    path = write_video(tmp_path / "a.avi", numbered(110), "mjpeg", audio_seconds=4)
    data = bytearray(path.read_bytes().rpartition(b"idx1")[0])
    path.write_bytes(data)
    assert len(read(path, rate=0)[0]) == 110
    data[len(data) * 4 // 10 : len(data) // 2] = bytes(len(data) // 2 - len(data) * 4 // 10)
    path.write_bytes(data)
    frames, video = read(path, rate=0)
    assert video.gaps == [pytest.approx((frames[-1].time, 4.4), abs=0.1)]
    assert [index_of(one) for one in frames] == pytest.approx([25 * f.time for f in frames], abs=3)


@pytest.mark.parametrize(("codec", "container"), [("mpeg1video", "vcd"), ("mpeg2video", "dvd")])
def test_padding_and_small_frames_are_no_damage(tmp_path, codec, container):
    pictures = [picture for picture in numbered(30) for _ in range(4)]
    options = {"minrate": "1150k", "maxrate": "3000k", "bufsize": "327k"}
    path = write_video(tmp_path / "a.mpg", pictures, codec, options=options, container=container)
    frames, video = read(path, rate=0)
    assert (len(frames), video.fault()) == (120, None)


def test_a_recorder_that_paused_for_an_hour_lost_nothing(tmp_path):
    times = [index / 25 + 3600 * (index >= 40) for index in range(80)]
    for name, part in (("a.ts", slice(40)), ("b.ts", slice(40, 80))):
        write_video(tmp_path / name, numbered(80)[part], times=times[part], options={"bf": "0"})
    (tmp_path / "c.ts").write_bytes(b"".join(map(Path.read_bytes, sorted(tmp_path.iterdir()))))
    frames, video = read(tmp_path / "c.ts", rate=0)
    assert [frame.time for frame in frames] == pytest.approx(times)
    assert video.fault() is None


def test_pictures_keep_their_size_when_the_recorder_changes_it(tmp_path):
    sizes = [(160, 120), (88, 72), (320, 240), (320, 180)]
    parts = (write_video(tmp_path / "b.h264", [cv2.resize(SCENE, size)] * 3) for size in sizes)
    (tmp_path / "a.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames, _ = read(tmp_path / "a.h264", rate=0)
    assert [frame.pixels.shape[:2] for frame in frames[::3]] == [(120, 160)] * 3 + [(120, 213)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("size", "count", "is_camera"), [((320, 240), 1, False), ((80, 60), 50, True)]
)
def test_the_main_stream_is_read_wherever_it_lies(tmp_path, suffix, size, count, is_camera):
    other = write_video(tmp_path / "other.mp4", [cv2.resize(SCENE, size)] * count)
    main = write_video(tmp_path / "main.mp4", numbered(50))
    frames, video = read(join_tracks(tmp_path / f"a.{suffix}", other, main))
    assert [frame.pixels.shape for frame in frames] == [SCENE.shape] * 4
    assert ["only track 2" in note for note in video.notes] == [True] * is_camera


def test_a_dvd_title_is_read_whole_from_any_of_its_files(tmp_path):
    data = write_video(tmp_path / "a.vob", numbered(100), "mpeg2video").read_bytes()
    step = (len(data) // 3 // 2048 + 1) * 2048
    for part in range(3):
        (tmp_path / f"VTS_01_{part + 1}.VOB").write_bytes(data[part * step :][:step])
    frames, video = read(tmp_path / "VTS_01_2.VOB", rate=0)
    assert [index_of(frame) for frame in frames] == pytest.approx(range(100), abs=2)
    assert video.fault() is None


def test_a_playlist_cannot_open_other_files(tmp_path):
    write_video(tmp_path / "real.mp4", numbered(3))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(VideoError, match="not a readable video"):
        VideoReader(tmp_path / "list.mp4")


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {url}\n",
    ],
)
def test_a_playlist_cannot_open_a_url(tmp_path, text):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        for name in ("a.m3u8", "a.ts"):
            (tmp_path / name).write_text(text.format(url=url))
            with pytest.raises(VideoError, match="not a readable video"):
                VideoReader(tmp_path / name)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("codec", "suffix"),
    [
        ("libx264", "ts"),
        ("libx264", "m2ts"),
        ("mpeg2video", "mpg"),
        ("wmv2", "asf"),
        ("libx264", "mkv"),
    ],
)
def test_a_missing_end_is_stated_wherever_the_cut_falls(tmp_path, codec, suffix):
    path = write_video(tmp_path / f"a.{suffix}", numbered(75), codec, audio_seconds=3)
    data = path.read_bytes()
    assert read(path)[1].fault() is None
    for percent in (30, 50, 70, 90, 97):
        path.write_bytes(data[: len(data) * percent // 100 | 1])
        assert "cut short" in str(read(path)[1].fault())


def test_an_absurd_pixel_shape_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", [view(None).pixels], pixel_aspect=Fraction(250))
    with pytest.raises(InputError, match="64 megapixels"):
        read(path)


def test_written_video_keeps_its_times(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 5) as writer:
        for time, picture in zip((0, 0.2, 1), numbered(3), strict=True):
            writer.add(np.ascontiguousarray(picture[:119, :159]), time)
    assert [frame.time for frame in read(tmp_path / "a.mp4", 0)[0]] == pytest.approx([0, 0.2, 1])


def from_timeline(video, step=1):
    """Backwards, so that no frame comes from a decoder that has just passed the one before."""
    frames = list(video.timeline())[::step]
    return [(frame.time, frame.pixels()) for frame in reversed(frames)][::-1]


@pytest.mark.parametrize(
    ("codec", "suffix", "options", "in_groups"),
    [
        ("libx264", "mp4", {}, True),
        ("libx264", "mkv", {"x264-params": "open-gop=1:b-adapt=0:bframes=4"}, True),
        ("libx264", "ts", {"flags": "+ildct+ilme"}, True),
        ("libx264", "h264", {"bf": "0"}, True),
        ("libx264", "h264", {}, False),
        ("libx264", "avi", {}, False),
        ("libx265", "mp4", {}, True),
        ("mpeg1video", "mpg", {}, True),
        ("mpeg2video", "vob", {"bf": "2"}, True),
        ("mpeg4", "avi", {}, True),
        ("mjpeg", "avi", {}, True),
        ("wmv2", "asf", {}, False),
    ],
)
def test_a_frame_decoded_alone_is_the_same_frame(tmp_path, codec, suffix, options, in_groups):
    path = write_video(tmp_path / f"a.{suffix}", numbered(40), codec, options=options)
    if suffix in ("vob", "h264"):  # Its timestamps start again.
        path.write_bytes(path.read_bytes() * 2)
    frames, whole = read(path, rate=0)
    readers = []
    found = read_in_groups(path, lambda video: readers.append(video) or from_timeline(video))
    assert (len(readers) == 1, readers[-1].end_time) == (in_groups, pytest.approx(whole.end_time))
    assert [time for time, _ in found] == [frame.time for frame in frames]
    np.testing.assert_array_equal([pixels for _, pixels in found], [at.pixels for at in frames])


def test_groups_keep_the_display_shape_and_so_do_small_copies(tmp_path):
    scene = view("roots", (768, 576)).pixels
    stored = [cv2.resize(np.rot90(scene, -1), (540, 768))] * 14
    path = write_video(tmp_path / "a.mp4", stored, pixel_aspect=Fraction(16, 15), rotation=90)
    with VideoReader(path, in_groups=True) as video:
        *_, last = video.timeline()
        assert last.size == (768, 576)
        assert cv2.absdiff(last.pixels(), scene).mean() < 3
        half = cv2.resize(last.pixels(), (384, 288))
        assert cv2.absdiff(last.small().pixels(), half).mean() < 1.5
        assert cv2.absdiff(last.small().grey(), cv2.cvtColor(half, cv2.COLOR_BGR2GRAY)).mean() < 2


@pytest.mark.parametrize(
    ("fill", "offset"), [(b"\0" * 512, 30), (b"\xa7" * 40, 0)], ids=["zeroed", "overwritten"]
)
def test_damage_in_a_frame_that_nobody_asks_for_is_found(tmp_path, fill, offset):
    noise = np.random.default_rng(0).integers(0, 30, (36, *SCENE.shape), np.uint8)
    path = write_video(tmp_path / "a.mp4", list(SCENE // 2 + noise), options=STEADY_GROUPS)
    with av.open(str(path)) as container:
        start = list(container.demux())[17].pos + offset
    data = path.read_bytes()
    path.write_bytes(data[:start] + fill + data[start + len(fill) :])
    gaps = read_in_groups(path, lambda video: from_timeline(video, step=12) and video.gaps)
    assert gaps[0] == pytest.approx((17 / 25, 24 / 25))


def test_excerpts_are_the_nearest_frames_and_none_past_the_end(tmp_path):
    path, found = write_video(tmp_path / "a.mp4", numbered(100)), {}
    read_excerpts(path, [3.0, 0.81, 0.83, 9], lambda time, frame: found.update({time: frame.time}))
    assert found == {0.81: 0.8, 0.83: 0.84, 3.0: 3.0}
