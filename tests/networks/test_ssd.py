import math

import pytest
import torch
from torch import nn
from torch.nn import functional

from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.networks.detector import LossSettings, Targets
from sewerlens.networks.registry import build_network
from sewerlens.networks.ssd import priors
from sewerlens.networks.ssd.eca import DcEca
from sewerlens.networks.ssd.loss import focal_loss, mined_cross_entropy
from sewerlens.networks.ssd.network import PARTS, Ssd
from sewerlens.networks.ssd.rfb import RfbS
from sewerlens.networks.ssd.sdcm import Sdcm

SIDES = (38, 19, 10, 5, 3, 1)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def outline(name, backbone=None):
    with torch.device("meta"):
        return build_network(Architecture(name=name, backbone=backbone), 4)


@pytest.mark.parametrize(
    ("name", "kinds", "prior_count", "columns"),
    [
        ("ssd", set(), 8732, 5),
        ("ssd+focal", set(), 8732, 4),
        ("ssd+rfb", {RfbS}, 11620, 5),
        ("ssd+eca+sdcm", {Sdcm, DcEca}, 8732, 5),
        ("efe-ssd", {RfbS, Sdcm, DcEca}, 11620, 4),
    ],
)
def test_each_part_can_be_switched_off(name, kinds, prior_count, columns):
    network = outline(name)
    assert {type(module) for module in network.modules()} & {RfbS, Sdcm, DcEca} == kinds
    offsets, logits = network(torch.zeros(2, 3, 300, 300, device="meta"))
    assert (offsets.shape, logits.shape) == ((2, prior_count, 4), (2, prior_count, columns))
    assert len(network.priors) == prior_count


def test_attention_is_on_all_six_maps_of_section_2():
    network, seen = outline("efe-ssd"), []
    for block in network.attention:
        block.register_forward_hook(lambda _, __, output: seen.append(output.shape[1:3]))
    network(torch.zeros(2, 3, 300, 300, device="meta"))
    assert seen == list(zip((512, 1024, 512, 256, 256, 256), SIDES, strict=True))


@pytest.mark.parametrize(("name", "backbone"), [("ssd+nope", None), ("efe-ssd", "resnet18")])
def test_unknown_parts_are_refused(name, backbone):
    with pytest.raises(UsageError, match="nope|resnet18"):  # noqa: RUF043
        outline(name, backbone)


def test_rfb_s_branches_see_3_9_15_and_21_cells():
    block = RfbS(16).eval()
    for layer in block.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.ones_(layer.weight)
    impulse = torch.zeros(1, 16, 31, 31)
    impulse[..., 15, 15] = 1
    reached = [branch(impulse)[0, 0].nonzero() for branch in block.branches]
    spans = [(cells.amax(dim=0) - cells.amin(dim=0) + 1).tolist() for cells in reached]
    # A k x k filter, then a 3 x 3 dilated by k, for k of 1, 3, 5 and 7.
    assert spans == [[3 * k] * 2 for k in (1, 3, 5, 7)]
    assert [unit[0].kernel_size for unit in block.branches[3]] == [(1, 1), (1, 7), (7, 1), (3, 3)]


def test_rfb_s_adds_a_shortcut():
    block, x = RfbS(16).eval(), torch.randn(1, 16, 9, 9)
    with_branches = block(x)
    nn.init.zeros_(block.join[0].weight)
    torch.testing.assert_close(block(x), block.shortcut(x).relu())
    assert not torch.allclose(block(x), with_branches)


def test_sdcm_is_the_four_sums():
    channels = (8, 16, 8, 4, 4, 4)
    module = Sdcm(channels).eval()
    inputs = [torch.randn(2, c, side, side) for c, side in zip(channels, SIDES, strict=True)]
    level, predicted = ([None, *maps] for maps in (inputs, module(inputs)))

    def conv(i, j):
        return module.conv[f"{i}_{j}"](level[i] if j == i + 1 else conv(i, j - 1))

    assert predicted[1] is level[1]
    assert predicted[2] is level[2]
    torch.testing.assert_close(predicted[3], conv(1, 3) + level[3])
    torch.testing.assert_close(predicted[4], conv(2, 4) + level[4])
    torch.testing.assert_close(predicted[5], conv(1, 5) + conv(3, 5) + level[5])
    torch.testing.assert_close(predicted[6], conv(2, 6) + conv(4, 6) + level[6])
    assert all(conv(*pair).any() for pair in ((1, 3), (2, 4), (1, 5), (3, 5), (2, 6), (4, 6)))
    assert {link[0].stride for link in module.conv.values()} == {(2, 2)}


@pytest.mark.parametrize(("channels", "kernel"), [(64, 3), (256, 5), (512, 5), (1024, 5)])
def test_dc_eca_is_the_sigmoid_of_two_pooled_convolutions(channels, kernel):
    block, x = DcEca(channels), torch.randn(2, channels, 5, 5)
    taps = nn.init.normal_(block.conv.weight).view(1, 1, kernel)

    def across_channels(pooled):
        return functional.conv1d(pooled[:, None], taps, padding=kernel // 2)[:, 0]

    weights = (across_channels(x.amax(dim=(2, 3))) + across_channels(x.mean(dim=(2, 3)))).sigmoid()
    torch.testing.assert_close(block(x), x * weights[..., None, None])


def focal(p, positive, alpha, gamma):
    logit = torch.tensor([[[p]]], dtype=torch.float64).logit()
    return focal_loss(
        logit, torch.tensor([[0 if positive else -1]]), logit.isnan(), alpha, gamma
    ).item()


@pytest.mark.parametrize("gamma", [0, 1, 3, 5])
@pytest.mark.parametrize("p", [0.02, 0.6, 0.9])
def test_focal_loss_is_equation_8(p, gamma):
    expected = (-0.25 * (1 - p) ** gamma * math.log(p), -0.75 * p**gamma * math.log(1 - p))
    actual = [focal(p, positive, 0.25, gamma) for positive in (True, False)]
    assert actual == pytest.approx(expected, rel=1e-4)


def test_a_confidence_of_0_6_weighs_16_times_one_of_0_9():
    hard, easy = (focal(p, True, 0.25, gamma=2) / -math.log(p) for p in (0.6, 0.9))
    assert hard / easy == pytest.approx(16)


def test_the_loss_uses_alpha_a_quarter_and_gamma_3():
    network = Ssd(PARTS, 1, base=2)
    maps = [torch.zeros(1, 11620, 4), torch.zeros(1, 11620, 1)]
    sound = Targets.stack([(torch.zeros(0, 4), torch.zeros(0))])
    expected = 11620 * 0.75 * 0.5**3 * math.log(2)
    assert network.loss(maps, sound, LossSettings()).item() == pytest.approx(expected, rel=1e-4)


def test_mining_takes_the_three_hardest_negatives_for_a_positive():
    chances = torch.tensor([0.7, 0.1, 0.9, 0.2, 0.6, 0.5, 0.3])
    logits = torch.stack((1 - chances, chances), dim=1).log()[None]
    loss = mined_cross_entropy(
        logits, torch.tensor([[0, -1, -1, -1, -1, -1, -1]]), logits[..., 1:].isnan()
    )
    assert loss.item() == pytest.approx(-math.log(0.7 * 0.1 * 0.4 * 0.5))


def test_matching_takes_overlaps_from_a_half_and_every_box_s_best():
    boxes = torch.tensor([[50, 50, 100, 100], [60, 50, 100, 100], [110, 50, 100, 100.0]])
    boxes = torch.cat((boxes, torch.tensor([[250, 250, 100, 100.0]])))
    truth = torch.tensor([[0, 0, 100, 100], [245, 245, 255, 255.0]])
    targets = Targets.stack([(truth, torch.tensor([2, 0])), (truth[:0], torch.zeros(0))])
    matched = priors.match(boxes, targets)
    assert matched.class_ids.tolist() == [[2, 2, -1, 0], [-1] * 4]
    torch.testing.assert_close(matched.xyxy[0, 3], truth[1])
    coded = priors.encode(matched.xyxy[0], boxes)
    assert coded[1].tolist() == pytest.approx([-1, 0, 0, 0], abs=1e-5)
    torch.testing.assert_close(priors.decode(coded, boxes), matched.xyxy[0])
