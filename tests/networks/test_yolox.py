import pytest
import timm
import torch
from yolox.config import YoloxConfig

from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import LossSettings, Targets
from sewerlens.networks.registry import build_network
from sewerlens.networks.yolox.network import VARIANTS


def build(name, classes=3, backbone=None):
    return build_network(Architecture(name=name, backbone=backbone), classes)


def reference(name, classes=3):
    config = type(YoloxConfig.get_named_config(name))()
    config.num_classes = classes
    return config.get_model()


def twins(name, images):
    """Ours and the reference, with the same weights, which keep a signal alive to the head."""
    torch.manual_seed(0)
    theirs, ours = reference(name), build(name)
    with torch.no_grad():
        for module in ours.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                module.weight.uniform_(0.3, 0.6)
                module.bias.uniform_(-0.3, 0.3)
        for predictor in (*ours.head.cls_preds, *ours.head.obj_preds):
            predictor.bias.zero_()
        for predictor in ours.head.reg_preds:
            predictor.bias[2:] = 1
        ours.train()(images)
    theirs.load_state_dict(ours.state_dict())
    return ours, theirs


IMAGES = torch.rand(3, 3, 128, 160, generator=torch.Generator().manual_seed(0)) * 255


@pytest.mark.parametrize(
    ("name", "classes", "count"),
    [
        ("yolox-s", 3, 8_938_456),
        ("yolox-s", 80, 8_968_255),
        ("yolox-tiny", 80, 5_055_855),
        ("yolox-nano", 80, 912_159),
    ],
)
def test_parameter_counts(name, classes, count):
    assert sum(parameter.numel() for parameter in build(name, classes).parameters()) == count


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_has_the_reference_weights_by_name_and_shape(name):
    with torch.device("meta"):
        ours, theirs = (
            {key: value.shape for key, value in network.state_dict().items()}
            for network in (build(name), reference(name))
        )
    assert ours == theirs


@pytest.mark.parametrize("name", ["yolox-s", "yolox-nano"])
@torch.no_grad()
def test_decoded_outputs_match_the_reference(name):
    ours, theirs = twins(name, IMAGES)
    expected = theirs.eval()(IMAGES)
    xyxy, scores = ours.decode(ours.eval()(IMAGES))
    centres, halves = expected[..., :2], expected[..., 2:4] / 2
    assert scores.std() > 0.01
    torch.testing.assert_close(scores, expected[..., 4:5] * expected[..., 5:], atol=1e-4, rtol=0)
    corners = torch.cat((centres - halves, centres + halves), dim=2)
    torch.testing.assert_close(xyxy, corners, atol=1e-4, rtol=0)


@pytest.mark.parametrize("finishing", [False, True])
def test_simota_and_the_loss_match_the_reference(finishing):
    ours, theirs = twins("yolox-nano", IMAGES)
    rows = [
        [(0, 50, 40, 60, 50), (2, 54, 45, 50, 56), (1, 130, 100, 20, 30)],
        [],
        [(1, 80, 64, 150, 120)],
    ]
    labels, targets = torch.zeros(3, 5, 5), []
    for image, boxes in enumerate(rows):
        table = torch.tensor(boxes, dtype=torch.float32).reshape(-1, 5)
        labels[image, : len(table)] = table
        centres, halves = table[:, 1:3], table[:, 3:] / 2
        targets.append((torch.cat((centres - halves, centres + halves), 1), table[:, 0]))
    theirs.head.use_l1 = finishing
    expected = theirs.train()(IMAGES, labels)["total_loss"]
    loss = ours.loss(ours.train()(IMAGES), Targets.stack(targets), LossSettings(finishing))
    torch.testing.assert_close(loss, expected, atol=1e-4, rtol=1e-5)


def test_a_batch_of_sound_pipe_has_a_loss():
    network = build("yolox-nano")
    nothing = Targets.stack([(torch.zeros(0, 4), torch.zeros(0))] * 3)
    assert 0 < network.loss(network(IMAGES), nothing, LossSettings(finishing=True)) < float("inf")


@pytest.mark.parametrize("backbone", [None, "resnet18", "mobilenetv3_small_050"])
def test_candidates_are_the_best_cells(backbone):
    network = build("yolox-nano", backbone=backbone).train()
    canvases = IMAGES.permute(0, 2, 3, 1).to(torch.uint8)
    boxes, scores, classes = Candidates(network)(canvases)
    all_boxes, all_scores = network.decode(network(canvases.permute(0, 3, 1, 2).float()))
    assert (boxes.shape, classes.dtype) == ((3, 512, 4), torch.int32)
    assert (scores.diff(dim=1) <= 0).all()
    cell, class_id = divmod(int(all_scores[1].argmax()), 3)
    assert classes[1, 0] == class_id
    torch.testing.assert_close(boxes[1, 0], all_boxes[1, cell])


@torch.no_grad()
def test_a_timm_backbone_sees_what_it_was_trained_on():
    torch.manual_seed(0)
    plain = timm.create_model("resnet18", features_only=True, out_indices=(-3, -2, -1)).eval()
    torch.manual_seed(0)
    backbone = build("yolox-nano", backbone="resnet18").backbone.backbone.eval()
    mean, std = (torch.tensor(plain.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = backbone.adapters[2](plain((IMAGES.flip(1) / 255 - mean) / std)[2])
    torch.testing.assert_close(backbone(IMAGES)[2], expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "backbone"), [("yolox-q", None), ("yolox-s", "nope"), ("yolox-s", "hf-hub:a/resnet18")]
)
def test_unknown_names_are_refused(name, backbone):
    with pytest.raises(UsageError, match=backbone or name):
        build(name, backbone=backbone)
