"""Tells from a container's own framing that its end is missing, which FFmpeg does not."""

import re
from collections.abc import Callable
from pathlib import Path

from sewerlens.video.parts import read_bytes

_READ_BYTES = 1 << 17
_TS_SYNC = 0x47
_TS_PACKET_BYTES = (188, 192, 204)
_PACK = b"\0\0\1\xba"
_PACKET_START = re.compile(rb"\x00\x00\x01[\xbb-\xff]")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def is_cut_short(path: Path, container: str) -> bool:
    """False also where there is no telling, as for a TS or MPG cut exactly between packets."""
    if container not in _CHECKS:
        return False
    head, tail = (read_bytes(path, start, _READ_BYTES) for start in (0, -_READ_BYTES))
    return _CHECKS[container](head, tail, path.stat().st_size)


def _transport_stream(head: bytes, tail: bytes, size: int) -> bool:
    def starts_packets(left: int, step: int) -> bool:
        return tail[-left::-step][:8] == bytes([_TS_SYNC] * 8)

    steps = _TS_PACKET_BYTES
    is_whole = any(starts_packets(left, step) for step in steps for left in (188, step))
    return not is_whole and any(
        starts_packets(left, step) for step in steps for left in range(1, step)
    )


def _program_stream(head: bytes, tail: bytes, size: int) -> bool:
    packet = _PACKET_START.search(tail, max(0, tail.rfind(_PACK))) if _PACK in tail else None
    while packet:
        end = packet.end() + 2 + int.from_bytes(tail[packet.end() : packet.end() + 2], "big")
        if end > len(tail):
            return True
        packet = _PACKET_START.match(tail, end)
    return False


def _asf(head: bytes, tail: bytes, size: int) -> bool:
    # The header object and then the data object: each a 16-byte id, and its length.
    header = int.from_bytes(head[16:24], "little")
    return header + int.from_bytes(head[header + 16 : header + 24], "little") > size


def _matroska(head: bytes, tail: bytes, size: int) -> bool:
    _, found, rest = head.partition(_MATROSKA_SEGMENT)
    if not (found and rest and rest[0]):
        return False
    # The length's leading zeros give its width. All ones means that the recorder never set it.
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width], "big") & unknown
    return length != unknown and len(head) - len(rest) + width + length > size


_CHECKS: dict[str, Callable[[bytes, bytes, int], bool]] = {
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "asf": _asf,
    "matroska,webm": _matroska,
}
