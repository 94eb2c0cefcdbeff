import os
import warnings

import numpy as np
import onnxruntime
import pytest
import torch
from matplotlib.cbook import get_sample_data
from safetensors.torch import load_file
from torch import nn
from yolox.config import YoloxConfig

from sewerlens import Client
from sewerlens.core.bundle import WEIGHTS
from sewerlens.core.canvas import Canvas
from sewerlens.core.errors import BundleError, UsageError
from sewerlens.core.nms import Boxes, select
from sewerlens.datasets.read import read_dataset
from sewerlens.detection.connect import serve_bundles
from sewerlens.metrics.direct import with_kinds
from sewerlens.metrics.outcome import Outcome
from sewerlens.networks.registry import build_network
from sewerlens.packing.foreign import importer
from sewerlens.packing.foreign.importer import Origin, _for_classes, import_yolox
from sewerlens.packing.samples import spread_over
from support.commands import REAL_DATA, needs_real_data, sewerlens

CLASSES, CANVAS = ("obstacle", "open_joint"), (96, 64)
STEM = "backbone.backbone.stem.conv"


@pytest.fixture
def unpacked(monkeypatch):
    """`import_yolox` gives the network that it would pack, which saves exporting each one."""
    monkeypatch.setattr(importer, "pack", lambda trained, *_: trained)


@pytest.fixture(scope="module")
def weights(tiny_bundle):
    stored = load_file(tiny_bundle.folder / WEIGHTS)
    return {name: one.float() if one.ndim == 4 else one for name, one in stored.items()}


@pytest.fixture(scope="module")
def images(tiny_dataset):
    canvases = spread_over(read_dataset(tiny_dataset).split("train"), 8, Canvas(*CANVAS))
    return torch.from_numpy(canvases).permute(0, 3, 1, 2).float()


def reference(weights, decoding=True):
    config = type(YoloxConfig.get_named_config("yolox-nano"))()
    config.num_classes = len(CLASSES)
    model = config.get_model().eval()
    model.load_state_dict(weights)
    model.head.decode_in_inference = decoding
    return model


def normalised(images):
    mean, std = (
        torch.tensor(rgb).view(3, 1, 1) for rgb in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    )
    return (images.flip(1) / 255 - mean) / std


def old_style(weights):
    """Nearly the same model, for normalised RGB."""
    spread = 255 * torch.tensor((0.229, 0.224, 0.225)).repeat(4).view(12, 1, 1)
    centre = 255 * torch.tensor((0.485, 0.456, 0.406)).repeat(4).view(12, 1, 1)
    rgb = weights[f"{STEM}.conv.weight"].unflatten(1, (4, 3)).flip(2).flatten(1, 2)
    mean = weights[f"{STEM}.bn.running_mean"] - (rgb * centre).sum(dim=(1, 2, 3))
    return weights | {f"{STEM}.conv.weight": rgb * spread, f"{STEM}.bn.running_mean": mean}


def export(model, path):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, torch.zeros(1, 3, 64, 96), path, opset_version=11, dynamo=False)
    return path


@torch.no_grad()
def assert_same(network, model, images, theirs=None, tolerance=1e-3):
    expected = model(images if theirs is None else theirs)
    xyxy, scores = network.decode(network(images))
    assert scores.max() > 0.1
    torch.testing.assert_close(
        scores, expected[..., 4:5] * expected[..., 5:], atol=tolerance, rtol=0
    )
    torch.testing.assert_close(
        (xyxy[..., :2] + xyxy[..., 2:]) / 2, expected[..., :2], atol=0.05, rtol=0
    )


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("kind", ["pth", "onnx"])
def test_a_file_keeps_its_output_and_its_normalisation_is_noticed(
    unpacked, weights, images, tmp_path, kind, old
):
    weights, path = old_style(weights) if old else weights, tmp_path / f"model.{kind}"
    if kind == "pth":
        torch.save({"model": weights, "start_epoch": 300, "best_ap": np.float64(0.9)}, path)
    else:
        export(reference(weights, decoding=old), path)
    trained = import_yolox(path, Origin(CLASSES, CANVAS), tmp_path / "out")
    assert trained.architecture.name == ("yolox-nano+normalised" if old else "yolox-nano")
    rebuilt = build_network(trained.architecture, 2).eval()
    rebuilt.load_state_dict(trained.network.state_dict())
    assert_same(rebuilt, reference(weights), images, normalised(images) if old else None)


def test_an_onnx_file_can_be_fine_tuned(unpacked, weights, images, tiny_dataset, tmp_path):
    path = export(reference(weights, decoding=False), tmp_path / "model.onnx")
    trained = import_yolox(path, Origin(CLASSES), tmp_path / "out", read_dataset(tiny_dataset))
    assert trained.canvas == Canvas(*CANVAS)
    with torch.no_grad():
        serving = trained.network.decode(trained.network.eval()(images))[1]
        training = trained.network.decode(trained.network.train()(images))[1]
    assert np.corrcoef(serving.flatten(), training.flatten())[0, 1] > 0.9


def test_labelled_frames_show_the_wrong_normalisation(unpacked, weights, tiny_dataset, tmp_path):
    torch.save(weights, tmp_path / "a.pth")
    origin = Origin(CLASSES, CANVAS, normalisation="imagenet")
    with pytest.raises(UsageError, match="normalisation is wrong"):
        import_yolox(tmp_path / "a.pth", origin, tmp_path / "out", read_dataset(tiny_dataset))


def test_the_command_calibrates_and_measures(weights, tiny_bundle, tiny_dataset, tmp_path):
    torch.save({"model": {f"module.{k}": one for k, one in weights.items()}}, tmp_path / "a.pth")
    options = ["--canvas=96x64", "--dataset", tiny_dataset, "--out", tmp_path / "out"]
    done = sewerlens("import", tmp_path / "a.pth", "--classes", "Obstacles", "disconnect", *options)
    assert done.returncode == 0, done.stderr
    assert f"FP32 {tiny_bundle.manifest.accuracy['fp32'].map50:.3f}, INT8" in done.stdout


def test_a_frame_whose_only_defect_the_model_lacks_is_not_sound_pipe(tiny_dataset):
    dataset = read_dataset(tiny_dataset)
    frames = _for_classes(dataset, ("rat", "obstacle")).split("val")
    nothing = Boxes(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int32))
    outcomes = with_kinds(
        [Outcome(frame, (1, 1), nothing) for frame in frames], ("rat", "obstacle")
    )
    sound = [not len(frame.class_ids) for frame in dataset.split("val")]
    assert [outcome.is_sound for outcome in outcomes] == sound
    assert {class_id for frame in frames for class_id in frame.class_ids} == {1, 2}


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_wrong_files_are_refused_and_run_nothing(weights, tmp_path):
    leaky = reference(weights)
    for unit in leaky.modules():
        if hasattr(unit, "act"):
            unit.act = nn.LeakyReLU(0.1)
    export(leaky, tmp_path / "leaky.onnx")
    torch.save({"model": Trap(tmp_path / "ran")}, tmp_path / "trap.pth")
    (tmp_path / "yolo.pt").write_bytes(b"\x80\x02cultralytics.nn.tasks\nDetectionModel\n.")
    torch.save(nn.Linear(1, 1).state_dict(), tmp_path / "other.pth")
    torch.save(weights, tmp_path / "good.pth")
    (tmp_path / "cut.pth").write_bytes((tmp_path / "good.pth").read_bytes()[:9999])
    (tmp_path / "page.onnx").write_text("<html>Not found</html>")
    causes = {
        "leaky.onnx": "not its output",
        "trap.pth": "could run code",
        "yolo.pt": "only YOLOX can be imported",
        "other.pth": "not a YOLOX checkpoint",
        "cut.pth": "damaged",
        "page.onnx": "not an ONNX file",
        "absent.pth": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(BundleError, match=cause):
            import_yolox(tmp_path / name, Origin(CLASSES), tmp_path / "out")
    with pytest.raises(UsageError, match="has 2 classes, but 1 were named"):
        import_yolox(tmp_path / "good.pth", Origin(("roots",)), tmp_path / "out")
    assert not {"ran", "out"} & {path.name for path in tmp_path.iterdir()}


@needs_real_data
def test_a_stranger_s_nano_is_served_as_onnx_runtime_runs_it(tmp_path):
    path = REAL_DATA / "yolox-nano-coco/yolox_nano.onnx"
    import_yolox(path, Origin(tuple(f"class{one}" for one in range(80))), tmp_path / "nano")
    session, canvas = onnxruntime.InferenceSession(path), Canvas(416, 416)
    cells = np.array(
        [(x, y, step) for step in (8, 16, 32) for y, x in np.ndindex(416 // step, 416 // step)], "f"
    )
    pictures = [*sorted((REAL_DATA / "pal-frames").iterdir())[:6]]
    with get_sample_data("grace_hopper.jpg") as portrait:
        pictures = [portrait.read(), *(picture.read_bytes() for picture in pictures)]

    with (
        serve_bundles({"sewer_defects": tmp_path / "nano"}) as server,
        Client(server.address) as client,
    ):
        served = [client.detect(picture, min_score=0.02) for picture in pictures]
    assert (served[0].class_ids[0], served[0].scores[0] > 0.9) == (0, True)
    for picture, found in zip(pictures, served, strict=True):
        fitted = canvas.decode(picture)
        pixels = canvas.pad(fitted).transpose(2, 0, 1)[None].astype("f")
        [[rows]] = session.run(None, {session.get_inputs()[0].name: pixels})
        centres, halves = (
            (rows[:, :2] + cells[:, :2]) * cells[:, 2:],
            np.exp(rows[:, 2:4]) * cells[:, 2:] / 2,
        )
        xyxy = np.hstack((centres - halves, centres + halves)).repeat(80, axis=0)
        every = Boxes(
            xyxy, (rows[:, 4:5] * rows[:, 5:]).ravel(), np.tile(np.arange(80, dtype="i"), len(rows))
        )
        expected = select(every, fitted.scale, fitted.image_size, 0.02, 0.65)
        assert found.class_ids.tolist() == expected.class_ids.tolist()
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)
        np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=0.02)
