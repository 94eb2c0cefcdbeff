"""A real RTSP camera on loopback: MediaMTX, and a thread that publishes pictures to it."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from itertools import count

import av

from support.chart import free_port, is_open, tool
from support.commands import wait_until


@contextmanager
def rtsp_server(folder, transports=("tcp",), certificate=None):
    """Its plain address, and its encrypted one, for which it has `certificate`.crt and .key."""
    plain, secure, udp = free_port(), free_port(), _free_udp_pair()
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
        "rtspTransports": transports,
        "rtspAddress": f"127.0.0.1:{plain}",
        "rtpAddress": f"127.0.0.1:{udp}",
        "rtcpAddress": f"127.0.0.1:{udp + 1}",
        "paths": {"all_others": {}},
    }
    if certificate:
        settings |= {
            "rtspEncryption": "optional",
            "rtspsAddress": f"127.0.0.1:{secure}",
            "rtspServerCert": f"{certificate}.crt",
            "rtspServerKey": f"{certificate}.key",
        }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with subprocess.Popen([tool("mediamtx")], cwd=folder) as server:
        try:
            wait_until(
                lambda: server.poll() is not None or is_open(secure if certificate else plain)
            )
            assert server.poll() is None
            yield f"rtsp://127.0.0.1:{plain}/pipe", f"rtsps://127.0.0.1:{secure}/pipe"
        finally:
            server.kill()


@contextmanager
def publishing(address, video, transport="tcp"):
    """Send a video's packets over and over, at 25 a second."""

    def publish():
        for number in count():
            original = packets[number % len(packets)]
            packet = av.Packet(bytes(original))
            packet.is_keyframe, packet.stream = original.is_keyframe, stream
            packet.pts = packet.dts = 3600 * number
            packet.time_base = stream.time_base
            output.mux(packet)
            if stop.wait(0.04):
                return

    stop = threading.Event()
    with (
        av.open(video) as source,
        av.open(address, "w", "rtsp", {"rtsp_transport": transport}) as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        output.start_encoding()
        thread = threading.Thread(target=publish)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def _free_udp_pair():
    """RTP needs an even port, and the next."""
    while True:
        port = free_port() & ~1
        with suppress(OSError):
            for number in (port, port + 1):
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", number))
            return port
