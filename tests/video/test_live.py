import threading
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import pytest

from sewerlens.core.errors import UsageError
from sewerlens.video.live import CONNECTING, LiveSource
from support.cameras import publishing, rtsp_server
from support.commands import wait_until
from support.pictures import view
from support.servers import make_certificate
from support.videos import write_video

SHOWN = (144, 256, 3)


def wide_pixels(path, codec="libx264", frames=12, key_frames=12):
    options = {"bf": "0", "x265-params": f"keyint={key_frames}:bframes=0:log-level=none"}
    pictures = [view(size=(176, 144)).pixels] * frames
    return write_video(path, pictures, codec, options=options, pixel_aspect=Fraction(16, 11))


def first_shape(source):
    with source:
        frame = source.newest(60)
    assert frame, source.fault
    return frame.pixels.shape


@pytest.mark.parametrize(("transport", "codec"), [("tcp", "libx265"), ("udp", "libx264")])
def test_an_rtsp_camera_may_offer_one_transport_only(tmp_path, transport, codec):
    with (
        rtsp_server(tmp_path, [transport]) as (address, _),
        publishing(address, wide_pixels(tmp_path / "a.mp4", codec), transport),
    ):
        assert first_shape(LiveSource(address.replace("rtsp", "RTSP"))) == SHOWN


def test_an_encrypted_camera_is_trusted_only_by_its_own_certificate(tmp_path):
    for name in ("camera", "stranger"):
        make_certificate(tmp_path, name)
    own, other = tmp_path / "camera.crt", tmp_path / "stranger.crt"
    with (
        rtsp_server(tmp_path, certificate=tmp_path / "camera") as (plain, address),
        publishing(plain, wide_pixels(tmp_path / "a.mp4")),
    ):
        assert first_shape(LiveSource(address, own, "camera")) == SHOWN
        for trust in ((None, "camera"), (other, "camera"), (own, "stranger")):
            with LiveSource(address, *trust) as source:
                wait_until(lambda: source.fault != CONNECTING)
                assert "--camera-cert" in source.fault
    with pytest.raises(UsageError, match="not a PEM certificate"):
        LiveSource(address, tmp_path / "camera.key")
    with pytest.raises(UsageError, match="needs an rtsps://"):
        LiveSource(plain, own)


def test_h265_joined_between_key_frames_keeps_its_pixel_shape(tmp_path):
    whole = wide_pixels(tmp_path / "whole.ts", "libx265", frames=60, key_frames=50)
    with av.open(whole) as container:
        joined_at = [packet.pos for packet in container.demux()][2]
    (tmp_path / "joined.ts").write_bytes(whole.read_bytes()[joined_at:])
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        try:
            shape = first_shape(LiveSource(f"http://127.0.0.1:{http.server_port}/joined.ts"))
        finally:
            http.shutdown()
    assert shape == SHOWN
