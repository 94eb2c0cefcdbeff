import pytest
import torch

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.networks.registry import build_network
from sewerlens.training.distillation import Teacher
from sewerlens.training.pruning import prune_into


def test_channels_that_repeat_others_are_pruned_with_hardly_a_change():
    torch.manual_seed(0)
    whole = Teacher.open(Bundle.open().folder).network.eval()
    body = whole.pretrained_body()
    # Without the deep stages, which would need far more pictures to fit.
    for stage in (body.layer3, body.layer4):
        stage[0], stage[1] = stage[0].downsample, torch.nn.Identity()
    for block in (*body.layer1, *body.layer2):
        for tensor in (block.conv1.weight, *block.bn1.state_dict().values()):
            if tensor.ndim:
                tensor.data[1::2] = tensor.data[::2]
    architecture = Bundle.open().manifest.architecture.model_copy(update={"thinning": 2})
    thin = build_network(architecture, len(Bundle.open().manifest.classes))
    for stage in (thin.pretrained_body().layer3, thin.pretrained_body().layer4):
        stage[0], stage[1] = stage[0].downsample, torch.nn.Identity()

    images = torch.nn.functional.interpolate(torch.rand(40, 3, 12, 12) * 255, 96, mode="bilinear")
    prune_into(thin, whole, images[:36])
    with torch.no_grad():
        got, wanted = (network.backbone.backbone(images[36:])[0] for network in (thin, whole))
    assert thin.pretrained_body().layer2[1].conv1.out_channels == 64
    assert (got - wanted).norm() < 0.15 * (wanted - wanted.mean(dim=(0, 2, 3), keepdim=True)).norm()


@pytest.mark.parametrize(
    ("name", "backbone"), [("yolox-nano", "test_efficientnet"), ("yolox-s", None), ("ssd", None)]
)
def test_only_a_plain_resnet_can_be_pruned(name, backbone):
    with pytest.raises(UsageError, match="can be pruned"):
        build_network(Architecture(name=name, backbone=backbone, thinning=2), 1)
