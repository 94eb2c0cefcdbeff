"""Every kind of image, through gRPC, the Python client and the command line alike."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from tritonclient import grpc as triton

from support.commands import json_lines, sewerlens
from support.pictures import encode, iou, view

PIXELS = view(size=(384, 288)).pixels
GREY = np.dstack([PIXELS[..., 1]] * 3)
JPEG = encode(PIXELS)
PALETTE = encode(PIXELS, "PNG", "P", dither=Image.Dither.NONE)
SCAN = JPEG.index(b"\xff\xda")
CUT = JPEG[: len(JPEG) * 6 // 10]


def oriented(orientation):
    """Stored so that the tag turns it upright."""
    turns = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90"]
    turn = Image.Transpose[[*turns, "TRANSVERSE", "ROTATE_270"][orientation - 2]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(np.asarray(Image.fromarray(PIXELS).transpose(turn)), exif=exif)


def with_second_page(size, kind="TIFF"):
    return encode(PIXELS, kind, save_all=True, append_images=[Image.new("RGB", size)])


def png_declaring(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + PALETTE[24:29]
    return PALETTE[:12] + header + struct.pack(">I", zlib.crc32(header)) + PALETTE[33:]


TWINS = {
    "colour.png": encode(PIXELS, "PNG"),
    "grey twin.png": encode(GREY, "PNG"),
    "palette twin.png": encode(
        np.asarray(Image.open(io.BytesIO(PALETTE)).convert("RGB"))[..., ::-1], "PNG"
    ),
}
COLOUR = {
    "baseline.JPG": JPEG,
    "progressive.jpeg": encode(PIXELS, progressive=True),
    "bytes after its end.jpg": JPEG + b"tail",
    "nul at the end.jpg": JPEG + bytes(9),
    "wrong suffix.png": JPEG,
    "cmyk.jpg": encode(PIXELS, "JPEG", "CMYK"),
    "padded header.jpg": JPEG[:SCAN] + b"\0\0" + JPEG[SCAN:],
    "padded data.jpg": JPEG[:-2] + bytes(50) + JPEG[-2:],
    "no end marker.jpg": JPEG[:-2],
    "jfif 2.jfif": JPEG[:11] + b"\2" + JPEG[12:],
    "unset scan header.jpg": JPEG[: SCAN + 12] + b"\0" + JPEG[SCAN + 13 :],
    "rgba é 管.png": encode(PIXELS, "PNG", "RGBA"),
    "16 bits.png": cv2.imencode(".png", PIXELS.astype(np.uint16) * 257)[1].tobytes(),
    "broken exif.png": encode(PIXELS, "PNG", exif=b"Exif\0\0no tags here"),
    "with a thumbnail.tif": with_second_page((64, 48)),
    **{f"a.{kind.lower()}": encode(PIXELS, kind) for kind in ("BMP", "TIFF", "WEBP")},
    **{f"exif {tag}.jpg": oriented(tag) for tag in range(2, 9)},
}
SAME = {
    **{name: (data, "colour.png") for name, data in COLOUR.items()},
    "grey.png": (encode(GREY, "PNG", "L"), "grey twin.png"),
    "grey 16.png": (
        cv2.imencode(".png", GREY[..., 0].astype(np.uint16) * 257)[1].tobytes(),
        "grey twin.png",
    ),
    "palette.png": (PALETTE, "palette twin.png"),
}
NOTHING = {
    f"{level} {width}x{height}.png": encode(np.full((height, width, 3), level, np.uint8), "PNG")
    for level in (0, 255)
    for width, height in [(1, 1), (2000, 1), (720, 576)]
} | {"sound.jpg": encode(view(None).pixels)}
REFUSED = {
    "empty.jpg": (b"", "empty"),
    "text.jpg": (b"not an image", "not a readable"),
    "phone.heic": (b"\0\0\0\x18ftypheic", "not a readable"),
    "cut.jpg": (CUT, "cut short"),
    "cut with an end.jpg": (CUT + b"\xff\xd9", "cut short"),
    "cut and padded.jpg": (CUT + bytes(9 * len(JPEG)) + b"\xff\xd9", "cut short"),
    "cut between scans.jpg": (COLOUR["progressive.jpeg"].rpartition(b"\xff\xc4")[0], "cut short"),
    "two pages.tif": (with_second_page((384, 288)), "several pictures"),
    "animated.png": (with_second_page((384, 288), "PNG"), "several pictures"),
    "long.jpg": (JPEG + bytes(32 << 20), "32 MB"),
    "cut.png": (TWINS["colour.png"][:2000], "cut short"),
    "huge.png": (png_declaring(60000, 60000), "64 megapixels"),
    "vast.png": (png_declaring(9000, 8000), "64 megapixels"),
}
FILES = TWINS | NOTHING | {name: case[0] for name, case in (SAME | REFUSED).items()}
# Low, so that the grey twins have boxes to compare; `NOTHING` is judged at the model's own.
MIN_SCORE = 0.02


def over_grpc(server):
    def ask(raw, data):
        inputs = [
            triton.InferInput("image", [1, 1], "BYTES"),
            triton.InferInput("min_score", [1, 1], "FP32"),
        ]
        inputs[0].set_data_from_numpy(np.array([[data]], object))
        inputs[1].set_data_from_numpy(np.array([[MIN_SCORE]], np.float32))
        try:
            answer = raw.infer("sewer_defects", inputs, client_timeout=60)
        except triton.InferenceServerException as failure:
            return {"error": failure.message() * ("INVALID_ARGUMENT" in failure.status())}
        rows = zip(
            *(answer.as_numpy(name)[0] for name in ("labels", "scores", "boxes")), strict=True
        )
        found = [{"label": name.decode(), "score": score, "box": box} for name, score, box in rows]
        width, height = answer.as_numpy("image_size")[0]
        return {
            "width": width,
            "height": height,
            "detections": found[: answer.as_numpy("count").item()],
        }

    with triton.InferenceServerClient(server) as raw:
        return {name: ask(raw, data) for name, data in FILES.items()}


@pytest.fixture(scope="module", params=["grpc", "python", "command"])
def answers(request, server, client, tmp_path_factory):
    """By file name, in the shape of `detect --json`."""
    if request.param == "grpc":
        return over_grpc(server)
    if request.param == "python":
        results = client.detect_many(map(bytearray, FILES.values()), MIN_SCORE)
        return {
            name: {"error": str(one.error)} if one.error else one.detections.to_dict()
            for name, one in zip(FILES, results, strict=True)
        }
    folder = tmp_path_factory.mktemp("inputs")
    for name, data in (FILES | {"Thumbs.db": b"x", "._a.jpg": b"x"}).items():
        (folder / name).write_bytes(data)
    done = sewerlens(
        "detect", ".", "--json", "--server", server, "--min-score", MIN_SCORE, cwd=folder
    )
    lines = {line["source"]: line for line in json_lines(done.stdout)}
    assert (done.returncode, lines.keys()) == (1, FILES.keys())
    return lines


@pytest.mark.parametrize("name", SAME)
def test_it_is_read_like_its_plain_twin(answers, name):
    answer, twin = answers[name], answers[SAME[name][1]]
    assert (answer["width"], answer["height"]) == (384, 288)
    best, expected = answer["detections"][0], twin["detections"][0]
    assert best["label"] == expected["label"]
    assert best["score"] == pytest.approx(expected["score"], abs=0.1)
    assert iou(best["box"], expected["box"]) > 0.9


@pytest.mark.parametrize("name", NOTHING)
def test_it_shows_no_defect(answers, client, name):
    assert all(one["score"] < client.manifest.min_score for one in answers[name]["detections"])


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_the_cause(answers, name):
    assert REFUSED[name][1] in answers[name]["error"]
