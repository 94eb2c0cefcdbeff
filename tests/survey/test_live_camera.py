import pytest

from sewerlens.rendering.artefacts import add_caption
from sewerlens.survey.live.camera import LiveCamera
from support.pictures import view


@pytest.mark.parametrize(("speed", "is_frozen"), [(0.3, True), (0, False)])
def test_a_still_picture_is_frozen_only_if_the_counter_runs_on(speed, is_frozen):
    camera, scene = LiveCamera(), view(None).pixels
    for second in range(6):
        pixels = scene.copy()
        add_caption(pixels, f"10:41:0{second}", (0.04, 0.08))
        add_caption(pixels, f"{12.3 + speed * second:.2f} m", (0.76, 0.95))
        camera.add(second, pixels)
    assert camera.is_frozen(wait=True) == is_frozen
    camera.add(6, view(None, seed=1).pixels)
    assert not camera.is_frozen()
