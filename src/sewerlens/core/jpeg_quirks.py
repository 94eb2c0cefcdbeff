"""Mends the harmless oddities that cameras write into JPEGs, which a strict decoder refuses.

A lenient decoder would pass them too, but it also paints a missing part grey without a word.
"""

import re

_MARKER = re.compile(rb"\xff[\x01-\xfe]")
_SEQUENTIAL_FRAMES = (b"\xff\xc0", b"\xff\xc1")
_START, _SCAN, _END, _JFIF = b"\xff\xd8", b"\xff\xda", b"\xff\xd9", b"\xff\xe0"
_WHOLE_SPECTRUM = b"\x00\x3f\x00"


def without_quirks(data: bytes) -> bytes:
    """The same picture with no padding, and a sound JFIF version, scan header and end marker."""
    segments, position = [_START], 2
    while not segments[-1].startswith(_SCAN):
        if not (marker := _MARKER.search(data, position)):
            return data
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2], "big")
        segment = data[marker.start() : position]
        if segment.startswith(_JFIF) and segment[4:9] == b"JFIF\0":
            segment = segment[:9] + b"\x01" + segment[10:]
        segments.append(segment)
    if any(segment.startswith(_SEQUENTIAL_FRAMES) for segment in segments):
        segments[-1] = segments[-1][:-3] + _WHOLE_SPECTRUM
    elif _END not in data[position:]:
        return data  # Whole scans of a progressive picture may be missing.
    # Zeros that stand for lost data go too, so that the loss still shows.
    coded = data[position:].partition(_END)[0].rstrip(b"\0")
    return b"".join([*segments, coded, b"\0" if coded.endswith(b"\xff") else b"", _END])
