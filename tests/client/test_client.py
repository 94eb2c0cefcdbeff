import io
import itertools
import socket

import numpy as np
import pytest
from PIL import ExifTags, Image

from sewerlens import Client, ImageError, ServerError, UnavailableError
from sewerlens.core.errors import UsageError
from support.pictures import DEFECTS, encode, iou, jpeg, view


@pytest.mark.parametrize("label", DEFECTS)
def test_a_rendered_defect_is_found_where_it_is(client, label):
    pixels, truth = view(label)
    found = client.detect(pixels)
    assert found.labels[0] == label
    assert iou(found.xyxy[0], truth[DEFECTS[label]]) > 0.5


def test_every_kind_of_source_gives_the_same_box(client, tmp_path):
    pixels = view().pixels
    data = encode(pixels)
    (tmp_path / "wrong.png").write_bytes(data)
    expected = client.detect(data)
    assert expected.codes[0] == "BBE"
    sources = [
        tmp_path / "wrong.png",
        str(tmp_path / "wrong.png"),
        bytearray(data + b"\0\0"),
        encode(pixels, "PNG"),
        pixels,
        np.asfortranarray(pixels),
        pixels.astype(np.uint16) * 257,
        np.dstack((pixels, pixels[..., 0])),
        Image.open(io.BytesIO(data)),
        Image.fromarray(pixels[..., ::-1]).convert("RGBA"),
    ]
    for result in client.detect_many(sources):
        assert iou(result.detections.xyxy[0], expected.xyxy[0]) > 0.9


def test_pil_images_answer_as_their_files_do(client, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pixels = view(size=(320, 240)).pixels
    (tmp_path / "a.jpg").write_bytes(encode(np.rot90(pixels), exif=exif))
    (tmp_path / "b.jpg").write_bytes(encode(pixels)[:-3000])
    Image.fromarray(pixels[..., 1].astype(np.uint16) * 257).save(tmp_path / "c.png")
    paths = sorted(tmp_path.iterdir())

    def opened():
        for path in paths:
            with Image.open(path) as image:
                yield image

    turned, cut, grey = client.detect_many(opened(), 0)
    assert "cut short" in str(cut.error)
    for result in (turned, grey):
        expected = client.detect(result.source.filename, 0)
        assert result.detections.image_size == (320, 240)
        assert iou(result.detections.xyxy[0], expected.xyxy[0]) > 0.9


@pytest.mark.parametrize("image", ["a.jpg", np.zeros((9, 9, 3), np.uint8), Image.new("L", (9, 9))])
def test_a_single_image_is_not_taken_for_many(client, image):
    with pytest.raises(UsageError, match="use detect for one"):
        client.detect_many(image)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2000), (576, 720)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_image_has_no_defect(client, shape, level):
    found = client.detect(np.full(shape, level, np.uint8))
    assert (len(found), found.image_size) == (0, shape[::-1])


def test_a_bad_image_fails_alone_and_never_reads_as_sound(client, tmp_path):
    good = [jpeg(size=(100 + extra, 80)) for extra in range(3)]
    sources = [good[0], good[0][:-300], good[1], tmp_path / "gone.jpg", np.zeros((4, 4)), good[2]]
    results = list(client.detect_many(sources))
    assert [one.detections.image_size[0] for one in results if not one.error] == [100, 101, 102]
    assert [str(one.error)[:17] for one in results if one.error] == [
        "JPEG is cut short",
        "no such file or d",
        "pixels are float6",
    ]
    with pytest.raises(ImageError):
        _ = results[1].detections


def test_images_that_travel_together_keep_their_order_and_fail_alone(client):
    sources = [jpeg(size=(100 + extra, 80)) for extra in range(31)]
    alone = [client.detect(one, 0.05).to_dict() for one in sources]
    sources[21], sources[22], sources[26] = sources[21][:-300], "gone.jpg", b"text"
    results = list(client.detect_many(sources, 0.05))
    assert [one.source for one in results] == sources
    assert [at for at, one in enumerate(results) if one.error] == [21, 22, 26]
    assert all(one.error or one.detections.to_dict() == alone[at] for at, one in enumerate(results))
    with pytest.raises(UsageError, match="from 1 to 16"):
        client.detect_many(sources, per_request=17)


def test_an_endless_source_is_read_only_a_little_ahead(client):
    taken, image = itertools.count(), jpeg(size=(64, 48))
    results = client.detect_many((image for _ in taken), in_flight=4)
    assert len(list(itertools.islice(results, 10))) == 10
    assert next(taken) <= 14


def test_a_refilled_buffer_does_not_change_waiting_frames(client):
    def capture():
        buffer = np.empty((480, 640, 3), np.uint8)
        for picture in [view().pixels, 0] * 6:
            buffer[:] = picture
            yield buffer

    assert [bool(result.detections) for result in client.detect_many(capture())] == [
        True,
        False,
    ] * 6


def test_min_score_sets_the_threshold(client):
    low, high = (client.detect(jpeg(), min_score) for min_score in (0, 0.2))
    assert len(low) > len(high)
    assert np.array_equal(low.scores[low.scores >= 0.2], high.scores)
    with pytest.raises(UsageError):
        client.detect(jpeg(), float("nan"))


def test_server_faults_are_told_apart(server):
    absent = "no model 'other' ready; it serves sewer_defects$"
    with pytest.raises(ServerError, match=absent), Client(server, "other") as client:
        client.detect(jpeg())
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        Client(f"127.0.0.1:{silent.getsockname()[1]}", timeout=0.2) as client,
        pytest.raises(UnavailableError, match="did not answer"),
    ):
        client.detect(jpeg())
