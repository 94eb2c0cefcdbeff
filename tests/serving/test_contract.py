"""The gRPC contract, as a client that knows only its names sees it."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tritonclient import grpc as triton

from support.commands import json_lines, sewerlens
from support.pictures import jpeg, view

IMAGES = [jpeg("obstacle", (352, 288)), jpeg("roots", (1920, 1080)), jpeg("deposit", (720, 576))]
ROWS = ("boxes", "scores", "class_ids", "labels", "codes", "kinds")


@pytest.fixture(scope="module")
def raw(server):
    with triton.InferenceServerClient(server) as connected:
        yield connected


def infer(raw, images, min_scores=None):
    shape = [len(images), 1]
    inputs = [triton.InferInput("image", shape, "BYTES")]
    inputs[0].set_data_from_numpy(np.array(images, dtype=object).reshape(shape))
    if min_scores:
        inputs.append(triton.InferInput("min_score", shape, "FP32"))
        inputs[1].set_data_from_numpy(np.array(min_scores, np.float32).reshape(shape))
    answer = raw.infer("sewer_defects", inputs, client_timeout=60)
    return {out.name: answer.as_numpy(out.name) for out in answer.get_response().outputs}


def test_outputs_have_the_contracts_types_and_shapes(raw):
    answer = infer(raw, IMAGES, [0.01] * 3)
    k = answer["count"].max()
    assert {name: (str(value.dtype), value.shape) for name, value in answer.items()} == {
        "count": ("int32", (3, 1)),
        "boxes": ("float32", (3, k, 4)),
        "scores": ("float32", (3, k)),
        "class_ids": ("int32", (3, k)),
        "labels": ("object", (3, k)),
        "codes": ("object", (3, k)),
        "kinds": ("object", (3, k)),
        "features": ("int8", (3, 1, 1, 1)),
        "model_id": ("object", (3, 1)),
        "image_size": ("int32", (3, 2)),
    }
    assert answer["image_size"].tolist() == [[352, 288], [1920, 1080], [720, 576]]
    assert (np.diff(answer["scores"]) <= 0).all()
    assert (answer["boxes"] >= 0).all()
    assert (answer["boxes"] <= np.tile(answer["image_size"], 2)[:, None]).all()
    parameters = raw.get_model_config("sewer_defects").config.parameters
    manifest = json.loads(parameters["manifest"].string_value)
    assert answer["model_id"][0, 0].decode() == manifest["model_id"]
    assert manifest["precision"] == "int8"


def test_requests_that_share_a_batch_keep_their_own_thresholds(raw):
    def scores(threshold):
        try:
            return infer(raw, IMAGES[:1], threshold)["scores"].tolist()
        except triton.InferenceServerException as error:
            return error.status()

    thresholds = [[0.001], None, [0.95], [float("nan")], [0.05], [7]]
    alone = list(map(scores, thresholds))
    assert len(alone[0][0]) > len(alone[1][0])
    assert alone[3] == alone[5] == "StatusCode.INVALID_ARGUMENT"
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(scores, thresholds * 20)) == alone * 20


def test_a_batch_equals_single_requests(raw):
    thresholds = [0.01, 0.1, 0.02]
    batch = infer(raw, IMAGES, thresholds)
    for index, image in enumerate(IMAGES):
        alone = infer(raw, [image], [thresholds[index]])
        count = alone["count"].item()
        assert batch["count"][index] == count > 0
        for name in ROWS:
            assert np.array_equal(batch[name][index, :count], alone[name][0, :count])


def test_a_bare_client_gets_the_boxes_of_detect(raw, tmp_path):
    (tmp_path / "a.jpg").write_bytes(IMAGES[0])
    [line] = json_lines(sewerlens("detect", tmp_path / "a.jpg", "--json").stdout)
    answer = infer(raw, IMAGES[:1])
    assert answer["count"].item() == len(line["detections"]) > 0
    boxes = [found["box"] for found in line["detections"]]
    np.testing.assert_allclose(answer["boxes"][0], boxes, atol=0.051)


def test_sound_pipe_between_defects_has_count_zero(raw):
    counts = infer(raw, [IMAGES[0], jpeg(None), IMAGES[2]])["count"][:, 0]
    assert (counts > 0).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("images", "min_scores", "cause"),
    [
        ([IMAGES[0], IMAGES[1][:9000]], None, "image 1: JPEG is cut short"),
        ([b""], None, "image 0: image is empty"),
        (IMAGES[:2], [0.5, float("nan")], "image 1: min_score"),
        (IMAGES[:1], [-0.1], "min_score"),
        (IMAGES[:1], [1.5], "min_score"),
        (IMAGES[:1] * 17, None, "16"),
    ],
)
def test_a_bad_request_is_an_invalid_argument(raw, images, min_scores, cause):
    with pytest.raises(triton.InferenceServerException, match=cause) as failure:
        infer(raw, images, min_scores)
    assert failure.value.status() == "StatusCode.INVALID_ARGUMENT"


@pytest.mark.parametrize(
    "call",
    [
        "get_system_shared_memory_status",
        "get_model_repository_index",
        "get_log_settings",
        "get_trace_settings",
    ],
)
def test_administrative_apis_are_closed(raw, call):
    with pytest.raises(triton.InferenceServerException, match="restricted"):
        getattr(raw, call)()


def test_features_come_only_to_those_who_ask_and_change_no_detection(client):
    def ask(wanted):
        return client.detect(IMAGES[0], features=wanted)

    plain, first = ask(False), ask(True)
    assert plain.features is None
    assert first.to_dict() == plain.to_dict()
    assert np.linalg.norm(first.features, axis=2) == pytest.approx(127, abs=2)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, [True, False] * 12))
    assert all(np.array_equal(found.features, first.features) for found in answers[::2])
    assert all(found.features is None for found in answers[1::2])


def test_the_grid_of_features_covers_the_image_and_changes_where_it_does(client):
    sound, blocked = (client.detect(jpeg(label), features=True) for label in (None, "obstacle"))
    change = np.linalg.norm(sound.features.astype(float) - blocked.features, axis=2)
    [corners] = view("obstacle").truth.values()
    x1, y1, x2, y2 = np.rint(np.divide(corners, 640) * change.shape[1]).astype(int)
    assert change[y1:y2, x1:x2].mean() > 2 * change.mean()
    rows, columns, _ = client.detect(IMAGES[1], features=True).features.shape
    assert rows == pytest.approx(columns * 1080 / 1920, abs=0.6)
